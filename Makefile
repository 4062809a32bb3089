# Needs only Python 3.11+ and make. With no uv on PATH, it installs one in .tools/.
UV := $(or $(shell command -v uv),.tools/bin/uv)
# `uv run` adds what is missing and removes nothing, so installed extras stay.
RUN := $(UV) run --no-dev
DEV := $(UV) run
# With this set, every start would compile the libraries again.
unexport PYTHONDONTWRITEBYTECODE

# Copier would report a mistyped answer with a whole traceback.
COPIER := $(UV) tool run --quiet --from 'copier>=9.19,<10' python -I -c \
	'import runpy, sys; sys.tracebacklimit = 0; runpy.run_module("copier", run_name="__main__")'
# Recollect's last commit. Plain HEAD would add uncommitted changes, which cannot be pinned.
REF = HEAD~0
WITH =
CHOICES = --vcs-ref "$(REF)" $(if $(WITH),-d "parts=[$$(echo $(WITH) | tr -s ' ,' ,)]") $(ARGS)

TASKS := new install run serve studio demo test lint eval eval-recall eval-gate bench soak
.PHONY: help $(TASKS)
.SILENT:

help: ## List these targets
	awk -F':.*## ' '/^[a-z-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' Makefile

# Copier asks its questions only in a terminal. docs/reference/new-project.md explains the options.
FROM =
SOURCE = $(if $(findstring ://,$(FROM)),git+$(FROM:git+%=%),$(or $(FROM),$(CURDIR)))
NAME =
new: export DESTINATION = $(TO:~/%=$(HOME)/%)
new: ## Start a project of your own: TO=../careline, and WITH="cli server mcp shop engine"
	test -n "$$DESTINATION" || { echo "Say where, as in: make new TO=../careline" >&2; exit 2; }
	test -z "$$(ls -A "$$DESTINATION" 2>/dev/null | grep -vx .git)" \
		|| { echo "$$DESTINATION is not empty." >&2; exit 2; }
	test "$(REF)" != HEAD~0 || test -z "$$(git -C "$(SOURCE)" status --porcelain 2>/dev/null)" \
		|| echo "Uncommitted changes are left out. REF=HEAD would include them." >&2
	test -t 0 || { exec </dev/null; unasked=--defaults; }; \
		$(COPIER) copy $$unasked $(CHOICES) $(if $(NAME),-d "name=$(NAME)") "$(SOURCE)" "$$DESTINATION"

install: ## Install the dev tools and any extras: EXTRAS="mysql redis"
	$(UV) sync --inexact --compile-bytecode $(addprefix --extra ,$(EXTRAS))

run: ## Chat in the terminal, or run another command: ARGS=doctor
	$(RUN) recollect $(ARGS)

serve: ## Serve the HTTP API and the review page
	$(RUN) recollect serve $(ARGS)

# The dev server would begin tracing at the sight of a LangSmith key, so it is told either way.
LANGSMITH_TRACING ?= $(shell grep -qs '^LANGSMITH_TRACING=.\?true' .env && echo true || echo false)

studio: ## Serve the graph to LangGraph Studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true \
		LANGSMITH_TRACING=$(LANGSMITH_TRACING) \
		$(DEV) langgraph dev --host 127.0.0.1 --n-jobs-per-worker 10 $(ARGS)

demo: ## Play the shop example
	$(RUN) python -m examples.shop.demo

# A worker takes seconds to start, so ARGS, such as one file, runs without any.
test: ## Run the tests; those that need a server skip without it
	$(DEV) pytest $(or $(ARGS),-n logical)

lint: ## Check style, types and the direction of imports
	$(DEV) ruff check
	$(DEV) ruff format --check
	$(DEV) mypy
	$(DEV) lint-imports

eval: ## Score the memory scenarios
	$(DEV) python -m evals.quality $(ARGS)

eval-recall: ## Score recall on a data set: DATA=path
	$(DEV) python -m evals.recall $(DATA) $(ARGS)

eval-gate: ## Score the choice of turns to remember: DATA=path
	$(DEV) python -m evals.gate $(DATA) $(ARGS)

bench: ## Measure speed and growth
	$(DEV) python -m evals.bench $(ARGS)

soak: ## Run replicas under load and faults
	$(DEV) python -m evals.soak $(ARGS)

$(TASKS): | $(UV)

.tools/bin/uv:
	echo "Installing uv in .tools/" >&2
	python3 -m venv .tools >&2
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv >&2
