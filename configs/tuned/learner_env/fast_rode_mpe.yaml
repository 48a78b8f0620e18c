# @package _global_
algo: {interval: 1}
