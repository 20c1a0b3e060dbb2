PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
DEBIAN_PACKAGES := xvfb xauth xdotool openbox libgl1 libglib2.0-0 libgl1-mesa-dri libglx-mesa0 libglu1-mesa \
	libegl1 libasound2 libjack-jackd2-0 libdbus-1-3 libxcb-cursor0 libxcb-shape0 libxcb-icccm4 \
	libxcb-keysyms1 libxkbcommon-x11-0 x11-xkb-utils fontconfig fonts-dejavu-core
PACKAGE_FOLDERS := $(shell find pareidolab stimuli experiment machine_observer analysis data -type d -not -name __pycache__)

ifneq ($(wildcard ../shared/models),)
export PAREIDOLAB_MODELS ?= $(abspath ../shared/models)
endif

.PHONY: setup debian-packages demo test lint bench figures

setup: debian-packages .venv/.linked

demo: setup
	rm -rf build/demo
	@$(BIN)/pareidolab demo build/demo

test: setup
	$(BIN)/pytest

bench: setup
	$(BIN)/python benchmarks/speed.py

figures: setup
	$(BIN)/python docs/make_figures.py

# mypy follows the mapped stage folders only in the tree of links that a strict editable install makes.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/__editable__.pareidolab-* && $(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p pareidolab

debian-packages:
	@if command -v apt-get >/dev/null; then \
		installed=$$(dpkg-query -W -f '$${db:Status-Status} $${Package} $${Provides} \n' | grep ^installed | tr , ' '); \
		missing=$$(for name in $(DEBIAN_PACKAGES); do echo "$$installed" | grep -qF " $$name " || printf '%s ' $$name; done); \
		if [ -z "$$missing" ]; then :; \
		elif [ "$$(id -u)" = 0 ]; then \
			apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
		else echo "Windows on screen and their tests need: sudo apt-get install $$missing"; fi; \
	fi

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

# A new source file needs a new link, and changes its folder's time.
.venv/.linked: .venv/.installed $(PACKAGE_FOLDERS)
	$(BIN)/pip install --quiet --no-deps --no-build-isolation -e . --config-settings editable_mode=strict
	touch $@
