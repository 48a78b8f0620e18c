name: dense
width: 256
