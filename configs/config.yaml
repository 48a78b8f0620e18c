# Later entries override earlier ones. docs/settings.md explains every setting.
# An environment names the `family` whose adjustments for learners, mixers and algorithms it takes.
defaults:
  - _self_
  - algo: lsvq_qmix
  - env: smax
  - preset: fast
  - optional tuned: ${preset}_${env}
  - optional tuned/learner: ${preset}_${algo/learner}
  - optional tuned/learner_env: ${preset}_${algo/learner}_${env/family}
  - optional tuned/mixer_env: ${preset}_${algo/mixer}_${env/family}
  - optional tuned/head_env: ${preset}_${algo/head}_${env}
  - optional tuned/algo_env: ${preset}_${algo}_${env/family}
  - experiment: null

seed: 0
num_seeds: 1
total_steps: 2_000_000
run_dir: null

eval:
  every: 100_000
  episodes: 128
log:
  every: 25_000
  tensorboard: false
checkpoint:
  every_s: 300
wandb:
  mode: disabled
  project: jaxlsvq
  entity: null
  group: null
