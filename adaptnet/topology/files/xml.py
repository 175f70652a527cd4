"""GraphML and GEXF, in any namespace. networkx's readers refuse mixed directions, and lose nested edges."""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from adaptnet.io.contents import parsing, read_bytes
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph, Reading

Attributes = dict[str, Any]
Edge = tuple[Element, bool, Attributes]  # with whether it runs one way


def read_xml(request: Request) -> Graph:
    data = read_bytes(request.path)
    with parsing("GraphML or GEXF"):
        root = fromstring(data.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("graphml", "gexf"):
        raise ValueError(
            f"it is XML of the kind <{root.tag}>, which is not read. Save the graph as GraphML or GEXF"
        )
    if len(root.findall("graph")) != 1 or root.find(".//hyperedge") is not None:
        raise ValueError("it does not hold one graph of plain edges. Save each graph in a file of its own")
    name, (nodes, edges) = ("GraphML", _graphml(root)) if root.tag == "graphml" else ("GEXF", _gexf(root))
    if len(nodes) < len(root.findall(".//node")):
        raise ValueError('two of its nodes have the same id. Give each its own "id"')
    directed = any(is_directed for _, is_directed, _ in edges)
    records = [(edge.get("source"), edge.get("target"), attributes) for edge, _, attributes in edges]
    if directed:
        records += [
            (k, l, attributes) for (l, k, attributes), (_, one_way, _) in zip(records, edges) if not one_way
        ]
    return replace(Graph.from_records(nodes, records, directed), reading=Reading(name))


def _graphml(root: Element) -> tuple[dict[Any, Attributes], list[Edge]]:
    """A graph inside a node adds its nodes and edges to the one network."""
    keys = root.findall("key")
    names = {key.get("id"): key.get("attr.name") for key in keys}

    def attributes(element: Element) -> Attributes:
        own = [key for key in keys if key.get("for", "all") in (element.tag, "all")]
        found = {key.get("attr.name"): key.findtext("default") for key in own}
        found |= {names.get(data.get("key")): data.text for data in element.findall("data")}
        if (box := element.find("data//Geometry")) is not None:  # as yEd writes them
            found |= {"x": box.get("x"), "y": box.get("y"), "label": element.findtext("data//NodeLabel")}
        return {name: value.strip() for name, value in found.items() if name and value is not None}

    edges = [
        (
            edge,
            edge.get("directed", str(graph.get("edgedefault") == "directed")).lower() == "true",
            attributes(edge),
        )
        for graph in root.iter("graph")
        for edge in graph.findall("edge")
    ]
    return {node.get("id"): attributes(node) for node in root.iter("node")}, edges


def _gexf(root: Element) -> tuple[dict[Any, Attributes], list[Edge]]:
    declared = {
        kind: root.findall(f"graph/attributes[@class='{kind}']/attribute") for kind in ("node", "edge")
    }

    def attributes(element: Element) -> Attributes:
        given = {
            one.get("for", one.get("id")): one.get("value") for one in element.findall("attvalues/attvalue")
        }
        found: dict[Any, Any] = {key: element.get(key) for key in ("label", "weight")}
        found |= {
            one.get("title"): given.get(one.get("id"), one.findtext("default"))
            for one in declared[element.tag]
        }
        if (position := element.find("position")) is not None:
            found["viz"] = position.attrib
        return {name: value for name, value in found.items() if name and value is not None}

    default = root.findall("graph")[0].get("defaultedgetype", "undirected")
    edges = [(edge, edge.get("type", default) == "directed", attributes(edge)) for edge in root.iter("edge")]
    return {node.get("id"): attributes(node) for node in root.iter("node")}, edges
