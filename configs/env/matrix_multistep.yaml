name: matrix_multistep
