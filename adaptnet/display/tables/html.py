"""The terminal's tables as HTML, for notebooks and reports. All text is escaped."""

from typing import Any

from jinja2 import Template
from markupsafe import Markup
from rich.table import Table
from rich.text import Text

TEMPLATE = """
{%- for part in parts -%}
  {%- if part.columns -%}
    <div style="overflow-x: auto" tabindex="0"><table>
    {%- if part.caption %}<caption style="caption-side: bottom">{{ plain(part.caption) }}</caption>{% endif -%}
    <thead><tr>{% for column in part.columns %}<th>{{ plain(column.header) }}</th>{% endfor %}</tr></thead>
    {%- for row in zip(*part.columns | map(attribute="cells")) -%}
      <tr>{% for cell in row %}<td>{{ plain(cell) }}</td>{% endfor %}</tr>
    {%- endfor -%}
    </table></div>
  {%- else -%}
    <p>{{ plain(part) }}</p>
  {%- endif -%}
{%- endfor -%}
"""


def as_html(*parts: Table | Text | Any) -> Markup:
    return Markup(Template(TEMPLATE, autoescape=True).render(parts=parts, plain=_plain, zip=zip))


def _plain(cell: Text | str) -> str:
    return (cell if isinstance(cell, Text) else Text.from_markup(cell, emoji=False)).plain
