shape: [2, 30]
steps: 3
radius: 3
boundary: [antisymmetric, [1.5, antisymmetric]]
fields: {u: {}, mask: {type: u8, boundary: 0}}
source: 'STAGE(update) { NEXT(u) = u(-3,1); }'
