PYTHON ?= python3
BIN := .venv/bin
FOOTBALL := .venv-football
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
FOOTBALL_NEEDS := cmake g++ make python3-dev python3-venv libgl1-mesa-dev libegl-dev \
	libsdl2-dev libsdl2-image-dev libsdl2-ttf-dev libsdl2-gfx-dev \
	libboost-python-dev libboost-thread-dev libboost-system-dev libboost-filesystem-dev

ifneq ($(wildcard $(FOOTBALL)/installed),)
export GFOOTBALL_PYTHON ?= $(CURDIR)/$(FOOTBALL)/bin/python
endif

.PHONY: train test test-slow lint football

train: .venv/installed
	$(BIN)/python -m jaxlsvq.train +experiment=smax_mmm2 $(ARGS)

test: .venv/installed
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

test-slow: .venv/installed
	$(BIN)/python -m pytest -m slow $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

football: $(FOOTBALL)/installed

# On Debian or Ubuntu. The engine links to the system's Boost, which serves the system's Python alone.
$(FOOTBALL)/installed:
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -qq --yes --no-install-recommends $(FOOTBALL_NEEDS)
	/usr/bin/python3 -m venv $(FOOTBALL)
	$(FOOTBALL)/bin/pip install --quiet setuptools wheel psutil
	PATH="$(CURDIR)/$(FOOTBALL)/bin:$$PATH" pip install --quiet --no-build-isolation gfootball==2.10.2 gym==0.25.2 six
	touch $@

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
