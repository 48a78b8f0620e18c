defaults:
  - optional family: matrix_multistep
name: matrix_multistep
