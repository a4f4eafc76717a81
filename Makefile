PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint wheel

# Trains and tests on generated images. Each run gets a folder of its own.
demo: $(VENV)/.installed wheel
	@set -e; mkdir -p work_dirs; run=$$(mktemp -d work_dirs/demo-synthetic-XXXX); \
	$(BIN)/rdd data sample $$run/data; \
	$(BIN)/python tools/train.py configs/_base_/demo.py --data $$run/data --work-dir $$run >/dev/null; \
	$(BIN)/python tools/test.py configs/_base_/demo.py $$run --data $$run/data --work-dir $$run --show-dir $$run/pictures; \
	echo "These figures are for synthetic images. Pictures: $$run/predictions.jpg and $$run/pictures"

test: $(VENV)/.installed-dev wheel
	$(BIN)/python -m pytest -n auto --dist loadfile

quick: $(VENV)/.installed-dev wheel
	$(BIN)/python -m pytest -n auto --dist loadfile -m "not slow"

lint: $(VENV)/.installed-dev wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build --strict

# Installs today's source as users get it. An editable install would hide a file that the wheel lacks.
wheel:
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --force-reinstall .

$(VENV)/.installed: EXTRAS :=
$(VENV)/.installed-dev: EXTRAS := [dev]
$(VENV)/.installed $(VENV)/.installed-dev: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet ".$(EXTRAS)"
	@# OpenMMLab asks for the OpenCV build that needs libGL, which a bare server lacks.
	$(BIN)/python -c "import cv2" 2>/dev/null || $(BIN)/pip install --quiet --force-reinstall --no-deps opencv-python-headless
	touch $@
