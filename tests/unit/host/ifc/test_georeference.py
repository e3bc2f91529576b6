import ifcopenshell
import pytest

from nwd_host.ifc.georeference import compute_world_transforms, read_georeference

MILLIMETER = 0.001


def build_ifc4(easting, *, scale=None, map_unit=None):
    file = ifcopenshell.file(schema="IFC4")
    context = file.createIfcGeometricRepresentationContext(None, "Model", 3)
    unit = map_unit and file.createIfcSIUnit(None, "LENGTHUNIT", None, map_unit)
    system = file.createIfcProjectedCRS("EPSG:25832", MapUnit=unit)
    file.createIfcMapConversion(context, system, easting, 0.0, 0.0, None, None, scale)
    return file


@pytest.mark.parametrize(
    ("easting", "options", "expected_scale"),
    [
        (500_000_000.0, {}, 1),
        (500_000.0, {"scale": 0.001}, 1),
        (500_000.0, {"map_unit": "METRE"}, 1),
        (500_000.0, {"map_unit": "METRE", "scale": 1000.0}, 1),
        (500_000.0, {"map_unit": "METRE", "scale": 0.0009996}, 0.9996),
    ],
)
def test_every_encoding_of_the_map_unit_of_a_millimeter_model(easting, options, expected_scale):
    system = read_georeference(build_ifc4(easting, **options), MILLIMETER).reference_system
    assert (system.easting, system.scale) == pytest.approx((500_000, expected_scale))


def test_a_map_distance_is_divided_by_the_grid_scale():
    georeferences = [read_georeference(build_ifc4(easting, scale=0.9996), 1.0) for easting in (500_000.0, 500_999.6)]
    assert compute_world_transforms(georeferences)[1][:3, 3] == pytest.approx([1000, 0, 0])


@pytest.mark.parametrize("owner_class", ["IfcSite", "IfcProject"])
@pytest.mark.parametrize("prefix", ["ePSet", "EPset"])
def test_ifc2x3_property_sets_are_a_map_conversion(owner_class, prefix):
    file = ifcopenshell.file(schema="IFC2X3")
    owner = file.create_entity(owner_class)
    property_sets = {
        "MapConversion": {"Eastings": 500_010.0, "Northings": 20.0, "XAxisAbscissa": 0.0, "XAxisOrdinate": 1.0},
        "ProjectedCRS": {"Name": "EPSG:25832", "MapUnit": "METRE"},
    }
    for name, values in property_sets.items():
        members = [
            file.createIfcPropertySingleValue(
                key, None, file.create_entity("IfcLabel" if isinstance(value, str) else "IfcReal", value)
            )
            for key, value in values.items()
        ]
        property_set = file.createIfcPropertySet(Name=f"{prefix}_{name}", HasProperties=members)
        file.createIfcRelDefinesByProperties(RelatedObjects=[owner], RelatingPropertyDefinition=property_set)
    georeferences = [read_georeference(build_ifc4(500_000.0), 1.0), read_georeference(file, MILLIMETER)]
    assert compute_world_transforms(georeferences)[1] @ [1, 0, 0, 1] == pytest.approx([10, 21, 0, 1])
