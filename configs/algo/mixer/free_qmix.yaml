name: free_qmix
embed: 32
width: 64
