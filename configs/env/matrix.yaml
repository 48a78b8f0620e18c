defaults:
  - optional family: matrix
name: matrix
# Game I with k = 0, unless one of these three is set.
game: null
k: null
payoff: null
standardise: false
state: 1
