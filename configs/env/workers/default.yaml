# @package env
python: null
workers: null
timeout_s: 60
max_failures: 10
max_steps: null
