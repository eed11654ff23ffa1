//! The best edges as GraphML, which Cytoscape, Gephi, igraph and NetworkX read.

use std::collections::BTreeMap;
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::data::{Error, Result};
use crate::network::{Edge, Model};

type Xml = Writer<Vec<u8>>;

const EDGE_KEYS: [&str; 6] = ["score", "sign", "lag", "speed", "stability", "fdr"];

pub fn write(model: &Model, pairs: &[Edge]) -> Result<String> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 1);
    let written =
        document(&mut xml, model, pairs).and_then(|()| io::read_to_string(&xml.get_ref()[..]));
    written.map_err(|cause| Error::Internal(format!("GraphML: {cause}")))
}

fn document(xml: &mut Xml, model: &Model, pairs: &[Edge]) -> io::Result<()> {
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let root = xml.create_element("graphml");
    root.with_attribute(("xmlns", "http://graphml.graphdrawing.org/xmlns")).write_inner_content(
        |xml| {
            let keys = EDGE_KEYS.map(|key| (key, "edge", "double"));
            for (key, owner, kind) in [("name", "node", "string")].into_iter().chain(keys) {
                let attributes =
                    [("id", key), ("for", owner), ("attr.name", key), ("attr.type", kind)];
                xml.create_element("key").with_attributes(attributes).write_empty()?;
            }
            let graph = xml.create_element("graph").with_attribute(("edgedefault", "directed"));
            graph.write_inner_content(|xml| contents(xml, model, pairs)).map(drop)
        },
    )?;
    Ok(())
}

/// Nodes go by position, since names may repeat.
fn contents(xml: &mut Xml, model: &Model, pairs: &[Edge]) -> io::Result<()> {
    let genes = pairs.iter().flat_map(|pair| model.ends(pair));
    let nodes: BTreeMap<usize, &str> = genes.map(|gene| (gene.index, gene.name.as_str())).collect();
    for (index, name) in nodes {
        // XML 1.0 cannot hold control characters, even escaped.
        let name = name.replace(char::is_control, "\u{FFFD}");
        let node = xml.create_element("node").with_attribute(("id", format!("g{index}").as_str()));
        node.write_inner_content(|xml| data(xml, "name", &name))?;
    }
    for pair in pairs {
        let [source, target] = model.ends(pair).map(|gene| format!("g{}", gene.index));
        let timing = model.timing(pair);
        let values =
            [pair.score, pair.sign.into(), timing.lag, timing.speed, timing.stability, pair.fdr];
        let ends = [("source", source.as_str()), ("target", target.as_str())];
        xml.create_element("edge").with_attributes(ends).write_inner_content(|xml| {
            let mut known = EDGE_KEYS.iter().zip(values).filter(|(_, value)| !value.is_nan());
            known.try_for_each(|(key, value)| data(xml, key, &value.to_string()))
        })?;
    }
    Ok(())
}

fn data(xml: &mut Xml, key: &str, text: &str) -> io::Result<()> {
    let element = xml.create_element("data").with_attribute(("key", key));
    element.write_text_content(BytesText::new(text)).map(drop)
}
