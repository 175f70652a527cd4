"""The terminal's tables as HTML, for notebooks and reports. All text is escaped."""

from typing import Any

from jinja2 import Environment
from markupsafe import Markup
from rich.table import Table
from rich.text import Text

# Styles become classes. Each cell bears its heading, for a screen that is too narrow for columns.
TEMPLATE = """
{%- for part in parts -%}
  {%- if part.columns -%}
    {%- set headings = part.columns | map(attribute="header") | map("plain") | list -%}
    <div class="scrolls" style="overflow-x: auto" tabindex="0"><table{% if headings[3:] %} class="many"{% endif %}>
    {%- if part.caption %}<caption style="caption-side: bottom">{{ part.caption | plain }}</caption>{% endif -%}
    <thead><tr>{% for heading in headings %}<th>{{ heading }}</th>{% endfor %}</tr></thead>
    {%- for row, cells in zip(part.rows, zip(*part.columns | map(attribute="cells"))) -%}
      <tr class="{{ row.style or '' }}">
      {%- for heading, cell in zip(headings, cells) -%}
        <td class="{{ cell.style }}" data-heading="{{ heading }}">{{ cell | plain }}</td>
      {%- endfor -%}
      </tr>
    {%- endfor -%}
    </table></div>
  {%- else -%}
    <p class="{{ part.style }}">{{ part | plain }}</p>
  {%- endif -%}
{%- endfor -%}
"""


def as_html(*parts: Table | Text | Any) -> Markup:
    environment = Environment(autoescape=True)
    environment.filters["plain"] = _plain
    return Markup(environment.from_string(TEMPLATE).render(parts=parts, zip=zip))


def _plain(cell: Text | str) -> str:
    return (cell if isinstance(cell, Text) else Text.from_markup(cell, emoji=False)).plain
