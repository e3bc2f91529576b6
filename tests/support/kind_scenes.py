"""Services in walls and floors whose kinds follow from their construction."""

import numpy as np
from trimesh.transformations import rotation_matrix

from tests.support.solids import create_box, create_cylinder, create_layers, create_union, write_meshes

WALL, PIPE, FITTING, DUCT = "IfcWall", "IfcPipeSegment", "IfcPipeFitting", "IfcDuctSegment"

HOSTS = {
    "Wall": (WALL, create_layers((0, 0, 0), (20, 0.2, 3), 1, 3)),
    "Corner wall": (WALL, create_union([((0, 5, 0), (6, 5.2, 3)), ((0, 5, 0), (0.2, 9, 3))])),
    "Slab": ("IfcSlab", create_box((30, 0, -0.25), (40, 10, 0))),
    "Finish": ("IfcSlab", create_box((30, 0, 0), (40, 10, 0.1))),
    "Beam": ("IfcBeam", create_box((50, 0, 2), (50.3, 6, 2.6))),
}
SERVICES = {
    "Square": (PIPE, create_cylinder(0.05, (1, -1, 1), (1, 1, 1)), {"Wall": "penetration"}),
    "Oblique": (PIPE, create_cylinder(0.05, (2, -0.5, 1), (4, 0.7, 1)), {"Wall": "penetration"}),
    "Chased": (PIPE, create_cylinder(0.03, (1, 0.1, 2), (4, 0.1, 2)), {"Wall": "embedded"}),
    "Wider than the wall": (DUCT, create_box((5, -0.1, 2), (8, 0.3, 2.4)), {"Wall": "embedded"}),
    "Grazing": (DUCT, create_box((5, -0.37, 1), (8, 0.03, 1.3)), {"Wall": "collision"}),
    "Grazing the top": (DUCT, create_box((12, 0, 2.97), (15, 0.2, 3.17)), {"Wall": "collision"}),
    "Clipping the end": (DUCT, create_box((19.97, -1, 1), (20.37, 1, 1.4)), {"Wall": "collision"}),
    "Dead end": (PIPE, create_cylinder(0.05, (9, -1, 1), (9, 0.08, 1)), {"Wall": "collision"}),
    "First half": (PIPE, create_cylinder(0.05, (10, -1, 1), (10, 0.07, 1)), {"Wall": "penetration"}),
    "Coupling": (FITTING, create_cylinder(0.06, (10, 0.07, 1), (10, 0.13, 1)), {"Wall": "penetration"}),
    "Second half": (PIPE, create_cylinder(0.05, (10, 0.13, 1), (10, 1, 1)), {"Wall": "penetration"}),
    "Drop": (PIPE, create_cylinder(0.03, (11, 0.1, 1.05), (11, 0.1, 2.5)), {"Wall": "embedded"}),
    "Elbow": (FITTING, create_box((10.96, 0.05, 0.95), (11.04, 0.15, 1.05)), {"Wall": "embedded"}),
    "Stub": (PIPE, create_cylinder(0.03, (11, -0.5, 1), (11, 0.05, 1)), {"Wall": "embedded"}),
    "Through the short leg": (PIPE, create_cylinder(0.05, (-1, 7, 1), (1, 7, 1)), {"Corner wall": "penetration"}),
    "In the short leg": (PIPE, create_cylinder(0.03, (0.1, 6, 2), (0.1, 8, 2)), {"Corner wall": "embedded"}),
    "Riser": (PIPE, create_cylinder(0.05, (32, 2, -1), (32, 2, 1)), {"Slab": "penetration", "Finish": "penetration"}),
    "Floor pipe": (
        PIPE,
        create_cylinder(0.04, (31, 5, 0.02), (39, 5, 0.02)),
        {"Slab": "embedded", "Finish": "embedded"},
    ),
    "Through the beam": (PIPE, create_cylinder(0.05, (49, 3, 2.3), (52, 3, 2.3)), {"Beam": "collision"}),
    "Copy of the beam": ("IfcBeam", create_box((50, 0, 2), (50.3, 6, 2.6)), {"Beam": "duplicate"}),
}
EXPECTED_KINDS = {(host, name): kind for name, (*_, kinds) in SERVICES.items() for host, kind in kinds.items()}


def write_scene(directory, degrees=0.0, offset=(0, 0, 0), hosts=HOSTS, services=SERVICES):
    """Write structure.ifc and services.ifc, turned by `degrees` about z and then moved by `offset` meters."""
    rotation = rotation_matrix(np.radians(degrees), (0, 0, 1))[:3, :3]
    return [
        write_meshes(
            directory / file_name,
            {name: corners @ rotation.T + offset for name, (_, corners, *_) in elements.items()},
            {name: ifc_class for name, (ifc_class, *_) in elements.items()},
        )
        for file_name, elements in (("structure.ifc", hosts), ("services.ifc", services))
    ]
