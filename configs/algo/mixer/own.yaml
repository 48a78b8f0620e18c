# `algo.mixer=MODULE:CLASS` chooses this file, and sets `id`.
name: own
id: null
kwargs: {}
