name: qplex
heads: 4
layers: 1
width: 64
