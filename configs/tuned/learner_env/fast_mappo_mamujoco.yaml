# @package _global_
env: {bins: null}
