- topology: a
  cluster_default: true
  tree:
    switches:
      - {switch: top, children: s1}
      - switch: s1
        nodes: n[01-04]
- {topology: b, block: {blocks: [{block: b, nodes: n1}]}}
- {topology: c, ring: {rings: [{ring: r, nodes: 'n[1-3]'}]}}
