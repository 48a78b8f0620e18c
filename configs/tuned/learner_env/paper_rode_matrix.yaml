# @package _global_
algo: {embedding_steps: 2000}
