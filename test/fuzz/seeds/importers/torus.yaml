- topology: t
  torus3d:
    toruses:
      - {dims: {x: 2, y: 3, z: 1}, nodes: 'a[1-6]'}
      - dims: {x: 3, y: 2, z: 2}
        regions: [{anchor: {x: 1, y: 0, z: 1}, dims: {x: 2, y: 2, z: 1}, nodes: 'b[1-4]'}]
