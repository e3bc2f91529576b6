"""Reading and writing IFC property values, with their units."""

import pytest

from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import TypedValue
from nwd_host.ifc.editing.property_sets import SetWriter
from tests.support.ifc_text import (
    WALL_ID,
    format_property_set,
    format_rooted,
    format_single_value,
    open_ifc,
    read_properties,
)

UNIT_PARTS = """
#50=IFCSIUNIT(*,.TIMEUNIT.,$,.SECOND.);
#51=IFCSIUNIT(*,.VOLUMEUNIT.,.DECI.,.CUBIC_METRE.);
#52=IFCSIUNIT(*,.THERMODYNAMICTEMPERATUREUNIT.,$,.KELVIN.);
#53=IFCSIUNIT(*,.THERMODYNAMICTEMPERATUREUNIT.,$,.DEGREE_CELSIUS.);
#54=IFCSIUNIT(*,.POWERUNIT.,.KILO.,.WATT.);
#55=IFCSIUNIT(*,.PLANEANGLEUNIT.,$,.RADIAN.);
#56=IFCSIUNIT(*,.FORCEUNIT.,.KILO.,.NEWTON.);
#57=IFCCONVERSIONBASEDUNIT($,.TIMEUNIT.,'hour',#70);
#60=IFCDERIVEDUNITELEMENT(#51,1);#61=IFCDERIVEDUNITELEMENT(#50,-1);#62=IFCDERIVEDUNITELEMENT(#54,1);
#63=IFCDERIVEDUNITELEMENT(#2,-1);#64=IFCDERIVEDUNITELEMENT(#53,-1);#65=IFCDERIVEDUNITELEMENT(#57,-1);
#66=IFCDERIVEDUNITELEMENT(#2,1);#67=IFCDERIVEDUNITELEMENT(#56,1);
#70=IFCMEASUREWITHUNIT(IFCREAL(3600.),#50);#71=IFCMEASUREWITHUNIT(IFCREAL(1.8),#52);
#72=IFCMEASUREWITHUNIT(IFCREAL(0.5555555555555556),#52);#73=IFCMEASUREWITHUNIT(IFCREAL(0.01745),#55);
#74=IFCMEASUREWITHUNIT(IFCREAL(24.),#57);
"""
OFFSET_UNIT = "IFCCONVERSIONBASEDUNITWITHOFFSET($,.THERMODYNAMICTEMPERATUREUNIT.,"
WALL_TYPE = format_rooted(41, "IFCRELDEFINESBYTYPE", "$,$,(#10),#40")


def format_wall_type(sets="$", element_type="$", predefined_type=".NOTDEFINED."):
    return format_rooted(40, "IFCWALLTYPE", f"'Type',$,$,{sets},$,$,{element_type},{predefined_type}") + WALL_TYPE


def make_list(*members):
    return TypedValue("list", members)


def write_values(model, set_name, values):
    """Return the number of changed elements."""
    writer = SetWriter(model, set_name)
    changed_count = writer.write_values([model.file.by_id(WALL_ID)], values)
    writer.remove_unused()
    model.commit_edits()
    return changed_count


@pytest.mark.parametrize("scope", ["project", "property"])
@pytest.mark.parametrize(
    ("unit", "measure", "stored", "expected"),
    [
        ("IFCSIUNIT(*,.POWERUNIT.,.KILO.,.WATT.)", "POWER", 2, ("W", 2000)),
        ("IFCSIUNIT(*,.MASSUNIT.,$,.GRAM.)", "MASS", 500, ("kg", 0.5)),
        ("IFCSIUNIT(*,.AREAUNIT.,.MILLI.,.SQUARE_METRE.)", "AREA", 2e6, ("m2", 2)),
        ("IFCSIUNIT(*,.PRESSUREUNIT.,.MEGA.,.PASCAL.)", "PRESSURE", 30, ("Pa", 3e7)),
        (
            "IFCSIUNIT(*,.THERMODYNAMICTEMPERATUREUNIT.,$,.DEGREE_CELSIUS.)",
            "THERMODYNAMICTEMPERATURE",
            20,
            ("K", 293.15),
        ),
        (f"{OFFSET_UNIT}'Fahrenheit',#71,-459.67)", "THERMODYNAMICTEMPERATURE", 68, ("K", 293.15)),
        (f"{OFFSET_UNIT}'F',#72,-459.67)", "THERMODYNAMICTEMPERATURE", 68, ("K", 293.15)),
        ("IFCCONVERSIONBASEDUNIT($,.PLANEANGLEUNIT.,'DEGREE',#73)", "PLANEANGLE", 90, ("deg", 90)),
        ("IFCCONVERSIONBASEDUNIT($,.TIMEUNIT.,'day',#74)", "TIME", 2, ("s", 172800)),
        ("IFCDERIVEDUNIT((#60,#61),.VOLUMETRICFLOWRATEUNIT.,$)", "VOLUMETRICFLOWRATE", 500, ("m3/s", 0.5)),
        ("IFCDERIVEDUNIT((#60,#65),.VOLUMETRICFLOWRATEUNIT.,$)", "VOLUMETRICFLOWRATE", 7200, ("m3/s", 0.002)),
        ("IFCDERIVEDUNIT((#62,#63,#64),.THERMALCONDUCTANCEUNIT.,$)", "THERMALCONDUCTIVITY", 2, ("W/(m·K)", 2000)),
        ("IFCDERIVEDUNIT((#66,#67),.TORQUEUNIT.,$)", "TORQUE", 2, ("N·m", 2000)),
        ("IFCDERIVEDUNIT((#66,#61),.VOLUMETRICFLOWRATEUNIT.,$)", "VOLUMETRICFLOWRATE", 5, ("number", 5)),
        ("IFCDERIVEDUNIT((#62),.SOUNDPOWERLEVELUNIT.,$)", "SOUNDPOWERLEVEL", 45, ("number", 45)),
        (r"IFCMONETARYUNIT('\X2\20AC\X0\')", "MONETARY", 12, ("EUR", 12)),
        ("IFCCONTEXTDEPENDENTUNIT($,.MASSUNIT.,'bags')", "MASS", 3, ("bags", 3)),
    ],
)
def test_measure_is_read_in_si_and_written_in_the_files_unit(tmp_path, scope, unit, measure, stored, expected):
    explicit_unit, project_units = ("#80", "#2") if scope == "property" else ("$", "#2,#80")
    member = format_single_value("X", f"IFC{measure}MEASURE({float(stored)})", explicit_unit)
    model = open_ifc(tmp_path, UNIT_PARTS, f"#80={unit};", format_property_set(20, "P", member), units=project_units)
    assert read_properties(model)["P::X"] == expected
    assert write_values(model, "P", {"X": TypedValue(*expected)}) == 0
    write_values(model, "P", {"X": TypedValue(expected[0], 1.0)})
    write_values(model, "P", {"X": TypedValue(*expected)})
    (written,) = model.file.by_type("IfcPropertySingleValue")
    assert (written.NominalValue.is_a().upper(), written.NominalValue[0]) == (f"IFC{measure}MEASURE", stored)


def test_blank_does_not_hide_a_repeated_property_and_distinct_values_are_all_read(tmp_path):
    first = [format_single_value(name, "IFCLABEL('a')") for name in ("Fire", "Same", "Other")]
    second = [
        ("Fire", "$"),
        ("Same", "IFCLABEL('a')"),
        ("Other", "IFCLABEL('b')"),
        ("Twice", "IFCLABEL('c')"),
        ("Twice", "$"),
    ]
    model = open_ifc(
        tmp_path,
        format_property_set(20, "Data", *first),
        format_property_set(30, "Data", *(format_single_value(*member) for member in second)),
    )
    values = read_properties(model)
    assert [values[f"Data::{name}"] for name in ("Fire", "Same", "Other", "Twice")] == [
        "a",
        "a",
        make_list("a", "b"),
        "c",
    ]
    write_values(model, "Data", {"Other": "x", "Twice": "y"})
    assert [read_properties(model)[f"Data::{name}"] for name in ("Other", "Twice")] == ["x", "y"]


def test_values_come_from_the_type_the_material_and_the_layer(tmp_path):
    model = open_ifc(
        tmp_path,
        format_wall_type("(#20)", "'Gabion'", ".USERDEFINED."),
        format_property_set(20, "P", *(format_single_value(name, "IFCLABEL('type')") for name in "AB"), owners=""),
        format_property_set(25, "P", format_single_value("B", "IFCLABEL('own')")),
        "#50=IFCCLASSIFICATION($,$,$,'Uniclass',$,$,$);#51=IFCCLASSIFICATION($,$,$,'NL-SfB',$,$,$);",
        "#52=IFCCLASSIFICATIONREFERENCE($,'EF_25',$,#50,$,$);#53=IFCCLASSIFICATIONREFERENCE($,'21',$,#51,$,$);",
        "#54=IFCCLASSIFICATIONREFERENCE($,'22',$,#51,$,$);",
        *(
            format_rooted(reference + 10, "IFCRELASSOCIATESCLASSIFICATION", f"$,$,(#{owner}),#{reference}")
            for reference, owner in ((52, 40), (53, 40), (54, 10))
        ),
        "#70=IFCMATERIAL('Concrete',$,$);#71=IFCMATERIALLAYER(#70,0.2,$,$,$,$,$);#72=IFCMATERIALLAYERSET((#71),$,$);",
        format_rooted(73, "IFCRELASSOCIATESMATERIAL", "$,$,(#40),#72"),
        "#74=IFCPROPERTYSINGLEVALUE('A',$,IFCLABEL('C30'),$);#75=IFCMATERIALPROPERTIES('Pset_MaterialConcrete',$,(#74),#70);",
        "#76=IFCMATERIALPROPERTIES('P',$,(#74),#70);",
        "#80=IFCPRODUCTDEFINITIONSHAPE($,$,(#81));#81=IFCSHAPEREPRESENTATION($,'Body','Point',(#82));",
        "#82=IFCCARTESIANPOINT((0.,0.));#83=IFCPRESENTATIONLAYERASSIGNMENT('A-WALL',$,(#82),$);",
        representation="#80",
    )
    expected = {
        "P::A": "type",
        "P::B": "own",
        "IFC::Classification": make_list("22", "EF_25"),
        "IFC::PredefinedType": "Gabion",
        "IFC::Material": "Concrete",
        "Pset_MaterialConcrete::A": "C30",
        "Material P::A": "C30",
        "IFC::Layer": "A-WALL",
    }
    assert {name: read_properties(model).get(name) for name in expected} == expected


def test_lists_ranges_and_complex_properties_keep_their_classes(tmp_path):
    model = open_ifc(
        tmp_path,
        format_property_set(
            20,
            "P",
            "IFCPROPERTYBOUNDEDVALUE('Max',$,IFCLENGTHMEASURE(80.),$,#50,$)",
            "IFCPROPERTYBOUNDEDVALUE('Min',$,$,IFCREAL(80.),$,$)",
            "IFCPROPERTYLISTVALUE('Sizes',$,(IFCINTEGER(1),IFCINTEGER(2)),$)",
            "IFCPROPERTYENUMERATEDVALUE('Status',$,(IFCLABEL('NEW')),#51)",
            "IFCCOMPLEXPROPERTY('Outer',$,'Use',(#52,#53))",
            format_single_value("Long", "IFCLENGTHMEASURE(1234.5678901234567)", "#50"),
        ),
        "#50=IFCSIUNIT(*,.LENGTHUNIT.,.MILLI.,.METRE.);#51=IFCPROPERTYENUMERATION('E',(IFCLABEL('NEW'),IFCLABEL('OLD')),$);",
        "#52=IFCPROPERTYSINGLEVALUE('A',$,IFCLABEL('a'),$);#53=IFCPROPERTYSINGLEVALUE('B',$,IFCLABEL('b'),$);",
    )

    def read_set():
        return {name[3:]: value for name, value in read_properties(model).items() if name.startswith("P::")}

    original = read_set()
    assert original["Max"] == ("range", ("", ("m", 0.08), ""))
    assert original["Min"] == ("range", (("number", 80), "", ""))
    assert write_values(model, "P", original) == 0
    assert write_values(model, "P", {"Max": "≤ 0.08", "Min": ">= 80", "Sizes": "1; 2"}) == 0
    classes = sorted(member.is_a() for member in model.file.by_type("IfcProperty"))
    write_values(model, "P", {"Max": "10 mm to 0.09", "Sizes": "3", "Status": "NEW; OLD", "Outer.B": "c"})
    assert read_set() == original | {
        "Max": ("range", (("m", 0.01), ("m", 0.09), "")),
        "Sizes": ("number", 3),
        "Status": make_list("NEW", "OLD"),
        "Outer.B": "c",
    }
    assert sorted(member.is_a() for member in model.file.by_type("IfcProperty")) == classes
    for values in ({"Max": "wide"}, {"Sizes": "1; x"}, {"Status": "GONE"}):
        with pytest.raises(NwdError, match="Nothing was changed"):
            write_values(model, "P", values)


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        *(("Custom::X", text, text) for text in ("1.10", "2L", "60m", "1, 2", "6'2", "true", "2027-01-05", "a; b")),
        ("Pset_WallCommon::FireRating", "060", "060"),
        ("Pset_WallCommon::IsExternal", "true", ("boolean", True)),
        ("Pset_WallCommon::ThermalTransmittance", "0.24 W/m2K", ("W/(m2·K)", 0.24)),
        ("Qto_WallBaseQuantities::Length", "2.5", ("m", 2.5)),
        ("Qto_WallBaseQuantities::NetWeight", "1.5 t", ("kg", 1500)),
        *(
            ("Custom::X", TypedValue(kind, 2.5), (kind, 2.5))
            for kind in ("W", "m3/s", "K", "deg", "EUR", "N·m", "lm/W", "Hz", "ohm")
        ),
        ("Custom::X", make_list("a", "b"), make_list("a", "b")),
    ],
)
def test_new_property_has_a_type_only_if_a_template_or_the_value_states_one(tmp_path, name, written, expected):
    model = open_ifc(tmp_path)
    set_name, _, property_name = name.partition("::")
    write_values(model, set_name, {property_name: written})
    assert read_properties(model)[name] == expected


def test_override_takes_the_type_and_unit_of_the_inherited_property(tmp_path):
    model = open_ifc(
        tmp_path,
        UNIT_PARTS,
        format_wall_type("(#20)"),
        format_property_set(20, "P", format_single_value("Power", "IFCPOWERMEASURE(2.)", "#54"), owners=""),
    )
    write_values(model, "P", {"Power": TypedValue("W", 3000.0)})
    assert sorted(member.NominalValue[0] for member in model.file.by_type("IfcPropertySingleValue")) == [2, 3]
    assert read_properties(model)["P::Power"] == ("W", 3000)


def test_standard_quantity_has_its_type_in_ifc2x3_too(tmp_path):
    model = open_ifc(tmp_path, schema="IFC2X3")
    write_values(model, "Qto_WallBaseQuantities", {"Length": "2.5"})
    assert read_properties(model)["Qto_WallBaseQuantities::Length"] == ("m", 2.5)
