"""Resolving an IFC file's unit definitions, and converting its measures to the contract's values."""

import math
from functools import cache
from typing import Any

import ifcopenshell
import ifcopenshell.util.unit as ifc_units

from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.units import UNSTATED, Unit, get_currency, multiply_units, parse_unit
from nwd_host.ifc.tree import Entity

# By measure name without "Ifc" and "Measure". The first measure of a kind is the type of a new property of that kind.
_SI_UNITS = {
    "Length": "m",
    "Area": "m2",
    "Volume": "m3",
    "Mass": "kg",
    "PlaneAngle": "deg",
    "SolidAngle": "sr",
    "Time": "s",
    "Frequency": "Hz",
    "RotationalFrequency": "Hz",
    "ThermodynamicTemperature": "K",
    "TemperatureGradient": "K/m",
    "TemperatureRateOfChange": "K/s",
    "ThermalExpansionCoefficient": "1/K",
    "ThermalTransmittance": "W/(m2·K)",
    "ThermalAdmittance": "W/(m2·K)",
    "ThermalConductivity": "W/(m·K)",
    "ThermalResistance": "m2·K/W",
    "SpecificHeatCapacity": "J/(kg·K)",
    "HeatFluxDensity": "W/m2",
    "Energy": "J",
    "Power": "W",
    "Force": "N",
    "Torque": "N·m",
    "LinearForce": "N/m",
    "LinearStiffness": "N/m",
    "LinearMoment": "N",
    "Pressure": "Pa",
    "PlanarForce": "Pa",
    "ModulusOfElasticity": "Pa",
    "ShearModulus": "Pa",
    "MomentOfInertia": "m4",
    "SectionModulus": "m3",
    "MassDensity": "kg/m3",
    "AreaDensity": "kg/m2",
    "MassPerLength": "kg/m",
    "MassFlowRate": "kg/s",
    "VolumetricFlowRate": "m3/s",
    "LinearVelocity": "m/s",
    "Acceleration": "m/s2",
    "DynamicViscosity": "Pa·s",
    "KinematicViscosity": "m2/s",
    "ElectricCurrent": "A",
    "ElectricVoltage": "V",
    "ElectricResistance": "ohm",
    "ElectricCharge": "A·s",
    "LuminousIntensity": "cd",
    "LuminousFlux": "lm",
    "Illuminance": "lx",
    "AmountOfSubstance": "mol",
}
_IRREGULAR_UNIT_TYPES = {
    "ThermalConductivity": "THERMALCONDUCTANCEUNIT",
    "SectionalAreaIntegral": "SECTIONAREAINTEGRALUNIT",
}
# Decibels and pH are logarithms: scaling them by the unit of their reference value would corrupt them.
_LOGARITHMIC = frozenset({"IfcSoundPowerLevelMeasure", "IfcSoundPressureLevelMeasure", "IfcPHMeasure"})
_LOGARITHMIC_IN_IFC2X3 = frozenset({"IfcSoundPowerMeasure", "IfcSoundPressureMeasure"})
# In the order of `Unit.exponents`.
_BASE_UNIT_TYPES = (
    *("MASSUNIT", "LENGTHUNIT", "TIMEUNIT", "ELECTRICCURRENTUNIT", "THERMODYNAMICTEMPERATUREUNIT"),
    *("AMOUNTOFSUBSTANCEUNIT", "LUMINOUSINTENSITYUNIT", "PLANEANGLEUNIT", "SOLIDANGLEUNIT"),
)
_SI_NAMES = {"SQUARE_METRE": "m", "CUBIC_METRE": "m", "DEGREE_CELSIUS": "°C"}
_SI_POWERS = {"SQUARE_METRE": 2, "CUBIC_METRE": 3}
_DATES = frozenset({"IfcDate", "IfcDateTime"})
_NESTING_LIMIT = 16


def get_measure_kind(measure_class: str) -> str | None:
    """Return the `Typed.kind` of the values of `measure_class`, such as `W` for IfcPowerMeasure, if it has one."""
    return _SI_UNITS.get(_get_measure_name(measure_class))


def get_measure_class(kind: str) -> str | None:
    """Return the IFC measure type for a new value of the `Typed.kind` `kind`, if there is one."""
    return next((f"Ifc{name}Measure" for name, symbol in _SI_UNITS.items() if symbol == kind), None)


def create_si_unit(file: ifcopenshell.file, kind: str) -> Entity:
    """Create an IfcUnit in `file` for values of the `Typed.kind` `kind`; return None if `kind` is no unit."""
    if (unit := parse_unit(kind)) is None:
        return None
    if not unit.exponents:
        return file.create_entity("IfcMonetaryUnit", kind)
    unit_type = _get_unit_type(_get_measure_name(measure)) if (measure := get_measure_class(kind)) else "USERDEFINED"

    def create_named_unit(named_type: str) -> Entity:
        prefix = "KILO" if named_type == "MASSUNIT" else None
        name = ifc_units.si_type_names[named_type]
        return file.create_entity("IfcSIUnit", UnitType=named_type, Prefix=prefix, Name=name)

    if measure and unit_type in ifc_units.si_type_names:
        return create_named_unit(unit_type)
    terms = [
        file.create_entity("IfcDerivedUnitElement", create_named_unit(base_type), exponent)
        for base_type, exponent in zip(_BASE_UNIT_TYPES, unit.exponents, strict=True)
        if exponent
    ]
    return file.create_entity("IfcDerivedUnit", terms, unit_type, None if measure else kind)


class ModelUnits:
    """The project units of one file."""

    def __init__(self, file: ifcopenshell.file) -> None:
        projects = file.by_type("IfcProject")
        assignment = projects[0].UnitsInContext if projects else None
        self._project_units = {
            getattr(unit, "UnitType", "MONETARYUNIT"): unit for unit in reversed(assignment.Units if assignment else ())
        }
        self._logarithmic = _LOGARITHMIC | _LOGARITHMIC_IN_IFC2X3 if file.schema == "IFC2X3" else _LOGARITHMIC
        self._cache: dict[tuple[str, int], Unit] = {}
        self.meters_per_unit = self.get_unit("IfcLengthMeasure").to_si(1.0)
        """The size of the file's length unit."""

    def get_unit(self, measure_class: str, explicit_unit: Entity = None) -> Unit:
        """Return the unit of a `measure_class` value: the property's `explicit_unit` if given, else the project's."""
        key = (measure_class, 0 if explicit_unit is None else explicit_unit.id())
        if (unit := self._cache.get(key)) is None:
            if explicit_unit is None and measure_class.endswith("Measure"):
                explicit_unit = self._project_units.get(_get_unit_type(_get_measure_name(measure_class)))
            is_unstated = explicit_unit is None or measure_class in self._logarithmic
            unit = self._cache[key] = UNSTATED if is_unstated else _resolve_unit(explicit_unit)
        return unit

    def convert_wrapped(self, wrapped: Entity, unit: Entity = None) -> Value:
        """Return the SI value of the IfcValue `wrapped`, such as `IfcLabel('A')`, whose explicit unit is `unit`."""
        if not isinstance(wrapped, ifcopenshell.entity_instance):
            # A value whose type is missing, or is not in the file's schema, is parsed as a bare value or a 1-tuple.
            return self.convert_attribute(wrapped[0] if isinstance(wrapped, tuple) and wrapped else wrapped, "", unit)
        return self.convert_attribute(wrapped.get_argument(0), wrapped.is_a(), unit)

    def convert_attribute(self, data: Any, value_class: str, unit: Entity = None) -> Value:
        """Return the SI value of the attribute `data`, whose IFC type is `value_class` and explicit unit is `unit`."""
        if data is None:
            return ""
        if isinstance(data, str):
            return TypedValue("date", data) if data and value_class in _DATES else data
        if isinstance(data, bool):
            return TypedValue("boolean", data)
        if isinstance(data, tuple):
            return TypedValue("list", tuple(TypedValue("number", part) for part in data))
        resolved = self.get_unit(value_class, unit)
        return TypedValue(resolved.kind, resolved.to_si(data))


def _get_measure_name(measure_class: str) -> str:
    name = measure_class.removeprefix("Ifc").removesuffix("Measure")
    return name.removeprefix("Positive").removeprefix("NonNegative")


def _get_unit_type(measure_name: str) -> str:
    return _IRREGULAR_UNIT_TYPES.get(measure_name, f"{measure_name.upper()}UNIT")


@cache
def _get_expected_unit(unit_type: str | None) -> Unit | None:
    return next((parse_unit(symbol) for name, symbol in _SI_UNITS.items() if _get_unit_type(name) == unit_type), None)


def _resolve_unit(definition: Entity) -> Unit:
    """Resolve an IfcUnit, and check its dimension against its UnitType."""
    if definition.is_a("IfcMonetaryUnit"):
        return get_currency(definition.Currency or "")
    unit, expected = _evaluate_unit(definition, 0), _get_expected_unit(definition.UnitType)
    if expected is None or not unit.exponents:
        return unit
    if definition.is_a("IfcDerivedUnit") and unit.exponents != expected.exponents:
        # Exporters do define a flow rate in mm/s. The intended unit cannot be determined.
        return UNSTATED
    return unit._replace(exponents=expected.exponents, label=expected.label)


def _evaluate_unit(definition: Entity, depth: int) -> Unit:
    if depth > _NESTING_LIMIT:
        raise ValueError(f"unit #{definition.id()} is defined in terms of itself")
    if definition.is_a("IfcDerivedUnit"):
        return multiply_units((_evaluate_unit(term.Unit, depth + 1), term.Exponent) for term in definition.Elements)
    name = definition.Name or ""
    if definition.is_a("IfcSIUnit"):
        if (unit := parse_unit(_SI_NAMES.get(name, name.lower()))) is None:
            return UNSTATED
        unit = unit.scale(ifc_units.get_prefix_multiplier(definition.Prefix))
        return multiply_units([(unit, _SI_POWERS[name])]) if name in _SI_POWERS else unit
    if definition.is_a("IfcConversionBasedUnit"):
        return _evaluate_conversion(definition, depth)
    # An IfcContextDependentUnit has only a name, which must not collide with a kind that is no unit.
    is_reserved = name.strip() in ("", "boolean", "date", "list", "range")
    return parse_unit(name) or (UNSTATED if is_reserved else Unit((), label=name.strip()))


def _evaluate_conversion(definition: Entity, depth: int) -> Unit:
    name = (definition.Name or "").lower()
    # Exporters and the standard's own example disagree on the factor and on the sign of the offset.
    for scale_name in ("fahrenheit", "celsius"):
        if scale_name in name and (scale := parse_unit(scale_name)):
            return scale
    conversion = definition.ConversionFactor
    factor = conversion.ValueComponent.wrappedValue
    if not factor > 0:
        raise ValueError(f"unit #{definition.id()} has the conversion factor {factor}")
    unit = _evaluate_unit(conversion.UnitComponent, depth + 1).scale(factor)
    if (degree := parse_unit("deg")) and unit.kind == "deg" and math.isclose(unit.factor, degree.factor, rel_tol=1e-3):
        return degree  # Files round π/180 to as few as four digits.
    return unit._replace(offset=unit.offset - (getattr(definition, "ConversionOffset", None) or 0))
