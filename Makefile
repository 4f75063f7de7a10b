# Each target sets up what it needs in a virtual environment. Nothing is installed outside it.
PYTHON ?= python3

ifdef ROS_DISTRO
VENV ?= .venv-$(ROS_DISTRO)
VENV_FLAGS = --system-site-packages
# These distributions' messages are built against NumPy 1, which OpenCV 4.12 would replace.
ROS_PACKAGES = $(if $(filter humble jazzy kilted,$(ROS_DISTRO)),'numpy<2' 'opencv-python-headless<4.12')
else
VENV ?= .venv
ROS_PACKAGES = -r test/requirements-ros.txt
endif

BIN = $(VENV)/bin
export ROS_AUTOMATIC_DISCOVERY_RANGE = LOCALHOST

.PHONY: demo test lint

demo: $(VENV)/base.done
	$(BIN)/python -m uw_enhance_ros.tools.demo $(ARGS)

test: $(VENV)/test.done
	$(BIN)/python -m pytest -n auto --maxprocesses 8 $(ARGS)

lint: $(VENV)/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# In a virtual environment that sees ROS, Ubuntu 22.04's pip leaves uw_enhance_training out of `-e .`.
$(VENV)/base.done: setup.py requirements.txt test/requirements-ros.txt
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(BIN)/python -m pip install --quiet 'pip>=23.1'
	$(BIN)/python -m pip install --quiet -e . $(ROS_PACKAGES)
	touch $@

$(VENV)/test.done: $(VENV)/base.done test/requirements.txt
	$(BIN)/python -m pip install --quiet -e '.[dask,score,tensorrt,train]' -r test/requirements.txt $(ROS_PACKAGES)
	touch $@
