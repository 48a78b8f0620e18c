PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
FOOTBALL_NEEDS := cmake g++ make python3-dev libgl1-mesa-dev libegl-dev \
	libsdl2-dev libsdl2-image-dev libsdl2-ttf-dev libsdl2-gfx-dev \
	libboost-python-dev libboost-thread-dev libboost-system-dev libboost-filesystem-dev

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

# On Debian or Ubuntu. The engine links to the system's Boost, so .venv must have the system's Python version.
football: .venv/installed
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -qq --yes --no-install-recommends $(FOOTBALL_NEEDS)
	$(BIN)/python -m pip install --quiet setuptools wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m pip install --quiet --constraint constraints.txt \
		--no-build-isolation gfootball==2.10.2 gym==0.25.2 six

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
