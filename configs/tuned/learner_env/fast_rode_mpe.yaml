# @package _global_
algo: {clusters: 5, interval: 1}
