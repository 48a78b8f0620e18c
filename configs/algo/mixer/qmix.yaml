name: qmix
embed: 32
width: 64
