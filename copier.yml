# What `make new` writes. See docs/reference/new-project.md.
# starter/ links to the real files. Its .jinja files make the few that differ from the real ones.
# There are no tasks or extensions, so Copier needs no --trust.
_min_copier_version: "9.19"
_subdirectory: starter

name:
  type: str
  help: The name of the project and its command
  default: "{{ _folder_name | lower | regex_findall('[a-z0-9]+') | join('-') or 'agent' }}"
  validator: >-
    {% if not name | regex_search('^[a-z0-9]+([_-][a-z0-9]+)*$') %}
    Use lower-case letters and digits, with - or _ between words.
    {% endif %}

title:
  type: str
  help: The name that people read, such as the page's title
  default: "{{ name | regex_replace('[_-]', ' ') | title }}"
  validator: >-
    {% if not title.strip() or title | regex_search('["\\\\]') %}
    Give some text with no double quotation mark or backslash.
    {% endif %}

parts:
  type: str
  help: What to add to the graph and the chat command
  multiselect: true
  default: []
  choices:
    The full command line: cli
    The HTTP server and review page: server
    The MCP server: mcp
    The shop example: shop
    The engine's source, in place of a dependency: engine

# The rest are computed, not asked. Copier skips a folder whose name is empty.
memory_as_source:
  when: false
  default: "{{ 'memory' if 'engine' in parts else '' }}"

memory_as_dependency:
  when: false
  default: "{{ '' if 'engine' in parts else 'memory' }}"

# The engine is pinned to the commit that the project's files came from. A source that is not in
# git has none. Nor has one with uncommitted changes, which Copier commits only in its own clone.
engine_url:
  when: false
  default: >-
    {%- set draft %}{% include ".git/COMMIT_EDITMSG" ignore missing %}{% endset %}
    {%- set url = _copier_answers._src_path
      | regex_replace('^git\\+', '')
      | regex_replace('^gh:/?', 'https://github.com/')
      | regex_replace('^gl:/?', 'https://gitlab.com/')
      | regex_replace('^([\\w.-]+@[\\w.-]+):/?', 'ssh://\\1/') %}
    {%- set url = url if '://' in url else 'file://' ~ url | expanduser | realpath | urlencode %}
    {%- if _copier_conf.vcs_ref_hash and not draft -%}
    git+{{ url }}@{{ _copier_conf.vcs_ref_hash }}#subdirectory=memory
    {%- else -%}
    {{ url }}/memory
    {%- endif %}

_exclude:
  - __pycache__
  - /app/aegra
  - /examples/your_app
  - /memory/pyproject.toml
  - |
    {% if 'cli' not in parts %}
    /app/cli/*
    {% for kept in ['__init__', 'chat', 'commands', 'doctor', 'explanation', 'output', 'session', 'upkeep'] %}
    !/app/cli/{{ kept }}.py
    {% endfor %}
    {% endif %}
    {% if 'server' not in parts %}
    /app/web
    /tests/web
    /Dockerfile
    /.dockerignore
    {% endif %}
    {% if 'mcp' not in parts %}
    /app/mcp
    /app/web/mcp_routes.py
    /tests/test_mcp.py
    {% endif %}
    {% if 'shop' not in parts %}
    /examples
    /tests/shop
    {% endif %}

_message_after_copy: |
  {{ title }} is ready. Commit it before you edit it, so that `make update` can merge later fixes:

      cd "{{ _copier_conf.dst_path }}"
      git init && git add -A && git commit -m "Start {{ name }}"
      make run
  {% if 'file://' in engine_url and 'engine' not in parts %}
  It installs the engine from a folder on this machine. Before you share the project, point it at a
  git URL: see docs/reference/new-project.md.
  {% endif %}
