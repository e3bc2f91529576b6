"""IDS verdicts that the buildingSMART suite does not cover."""

import math

import pytest

from nwd_host.contract.ids import Constraint, Facet, Specification
from nwd_host.ifc.ids.specification_check import check_model
from tests.support.ifc_text import format_property_set, format_rooted, format_single_value, open_ifc

BODY = [
    "#50=IFCSIUNIT(*,.TIMEUNIT.,$,.SECOND.);#51=IFCSIUNIT(*,.VOLUMEUNIT.,.DECI.,.CUBIC_METRE.);",
    "#52=IFCDERIVEDUNITELEMENT(#51,1);#53=IFCDERIVEDUNITELEMENT(#50,-1);",
    "#54=IFCDERIVEDUNIT((#52,#53),.VOLUMETRICFLOWRATEUNIT.,$);#55=IFCSIUNIT(*,.MASSUNIT.,.KILO.,.GRAM.);",
    "#56=IFCSIUNIT(*,.THERMODYNAMICTEMPERATUREUNIT.,$,.DEGREE_CELSIUS.);#57=IFCSIUNIT(*,.LENGTHUNIT.,.MILLI.,.METRE.);",
    "#58=IFCSIUNIT(*,.PLANEANGLEUNIT.,$,.RADIAN.);",
    format_property_set(
        100,
        "P",
        format_single_value("Flow", "IFCVOLUMETRICFLOWRATEMEASURE(500.)"),
        format_single_value("Temperature", "IFCTHERMODYNAMICTEMPERATUREMEASURE(20.)"),
        format_single_value("Width", "IFCLENGTHMEASURE(700.)"),
        format_single_value("Slope", "IFCPLANEANGLEMEASURE(0.5)"),
        format_single_value("Empty", "IFCLABEL('')"),
        format_single_value("Null", "$"),
    ),
    format_property_set(120, "Q", "IFCQUANTITYWEIGHT('Weight',$,$,5.,$)"),
    format_property_set(130, "P", format_single_value("Second", "IFCLABEL('y')"), format_single_value("Flow", "$")),
    format_property_set(140, "X1", format_single_value("Other", "IFCLABEL('k')")),
    format_property_set(150, "X2", format_single_value("Finish", "IFCLABEL('lead')")),
    "#200=IFCCLASSIFICATION($,$,$,'Uniclass',$,$,$);#201=IFCCLASSIFICATIONREFERENCE($,'EF_25',$,#200,$,$);",
    "#202=IFCCLASSIFICATION($,$,$,'NL-SfB',$,$,$);#203=IFCCLASSIFICATIONREFERENCE($,'21',$,#202,$,$);",
    format_rooted(204, "IFCRELASSOCIATESCLASSIFICATION", "$,$,(#10),#201"),
    format_rooted(205, "IFCRELASSOCIATESCLASSIFICATION", "$,$,(#10),#203"),
    format_rooted(210, "IFCGROUP", "'Group',$,$") + format_rooted(211, "IFCRELASSIGNSTOGROUP", "$,$,(#10),$,#210"),
    format_rooted(212, "IFCSYSTEM", "'System',$,$") + format_rooted(213, "IFCRELASSIGNSTOGROUP", "$,$,(#10),$,#212"),
    "#220=IFCMATERIALLAYER($,0.05,.T.,'Cavity',$,$,$);#221=IFCMATERIALLAYERSET((#220),$,$);",
    format_rooted(222, "IFCRELASSOCIATESMATERIAL", "$,$,(#10),#221"),
    format_rooted(230, "IFCDOOR", "'Door',$,$,$,$,$,2100.,900.,$,$,$"),
    format_rooted(231, "IFCRELAGGREGATES", "$,$,#10,(#230)"),
]
X_SETS = Constraint(patterns=("X.*",))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return open_ifc(tmp_path_factory.mktemp("ids"), *BODY, units="#54,#55,#56,#57,#58")


def make_facet(kind, cardinality="required", relation=None, **parameters):
    constraints = {
        name: constraint if isinstance(constraint, Constraint) else Constraint(one_of=(str(constraint),))
        for name, constraint in parameters.items()
        if constraint is not None
    }
    return Facet(kind=kind, cardinality=cardinality, relation=relation, parameters=constraints)


def make_property(set_name, name, value=None, cardinality="required"):
    return make_facet("property", cardinality, propertySet=set_name, baseName=name, value=value)


def check_facets(model, applicability, *requirements):
    specification = Specification(name="S", usage="required", applicability=[applicability], requirements=requirements)
    return check_model(model, 0, specification)


@pytest.mark.parametrize(
    ("requirement", "problem"),
    [
        (make_property("P", "Flow", 0.5), None),
        (make_property("P", "Flow", 500), "is 0.5"),
        (make_property("P", "Temperature", 293.15), None),
        (make_property("P", "Slope", 0.5), None),
        (make_property("P", "Slope", math.degrees(0.5)), "is 0.5"),
        (make_property("P", "Slope", Constraint(bounds={"minInclusive": 0.5, "maxInclusive": 0.5})), None),
        (make_property("P", "Width", Constraint(bounds={"maxInclusive": 0.7})), None),
        (make_property("Q", "Weight", 5), None),
        (make_property("Q", "Weight", Constraint(bounds={"minExclusive": 6})), "is 5"),
        (make_property("P", "Second"), None),
        (make_property("P", "Empty"), "is blank"),
        (make_property("P", "Null"), "is blank"),
        (make_property("P", "Absent"), "is missing"),
        (make_property("P", "Empty", cardinality="prohibited"), "is prohibited"),
        (make_property("P", "Null", "a", "optional"), None),
        (make_property("P", "Empty", "a", "optional"), "is blank"),
        (make_property(X_SETS, "Finish"), "is missing in X1"),
        (make_property(X_SETS, "Finish", "lead", "prohibited"), "is prohibited"),
        (make_property(X_SETS, "Finish", "paint", "prohibited"), None),
        (make_property(X_SETS, "Finish", "paint", "optional"), "is 'lead'"),
        (make_facet("classification", system="Uniclass", value="21"), "is 'EF_25'"),
        (make_facet("classification", "optional", system="OmniClass", value="21"), None),
        (make_facet("partOf", relation="IFCRELASSIGNSTOGROUP", name="IFCSYSTEM"), None),
        (make_facet("material", value="Cavity"), None),
    ],
    ids=str,
)
def test_wall_verdict_and_reason(model, requirement, problem):
    verdicts = check_facets(model, make_facet("entity", name="IFCWALL"), requirement)
    assert verdicts.passed == (problem is None)
    assert [finding.reasons for finding in verdicts.failed] == ([[f"{requirement}: {problem}"]] if problem else [])


def test_attribute_is_compared_in_si_and_a_part_is_contained_where_its_assembly_is(model):
    height = make_facet("attribute", name="OverallHeight", value=2.1)
    containment = make_facet("partOf", relation="IFCRELCONTAINEDINSPATIALSTRUCTURE", name="IFCBUILDINGSTOREY")
    assert check_facets(model, make_facet("entity", name="IFCDOOR"), height, containment).passed == 1


def test_property_in_one_of_several_matching_sets_makes_an_entity_applicable(model):
    assert check_facets(model, make_property(X_SETS, "Finish", "lead")).passed == 1


def test_ifc2x3_class_is_found_through_the_type_only_where_the_schema_lacks_it(tmp_path):
    model = open_ifc(
        tmp_path,
        format_rooted(20, "IFCFLOWMOVINGDEVICE", "'Pump',$,$,$,$,$"),
        format_rooted(21, "IFCPUMPTYPE", "$,$,$,$,$,$,$,.CIRCULATOR."),
        format_rooted(22, "IFCRELDEFINESBYTYPE", "$,$,(#20),#21"),
        format_rooted(30, "IFCWALLSTANDARDCASE", "'Other',$,$,$,$,$"),
        format_rooted(31, "IFCWALLTYPE", "$,$,$,$,$,$,$,.STANDARD."),
        format_rooted(32, "IFCRELDEFINESBYTYPE", "$,$,(#30),#31"),
        schema="IFC2X3",
    )
    assert check_facets(model, make_facet("entity", name="IFCPUMP", predefinedType="CIRCULATOR")).passed == 1
    assert check_facets(model, make_facet("entity", name="IFCWALL")).passed == 1
