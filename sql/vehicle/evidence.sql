-- One row a claim, as it was filed, with every field that a feature reads.
-- key: entity_id
SELECT
    PolicyNumber AS entity_id,
    concat_ws(' ', "DayOfWeek", 'week ' || WeekOfMonth, "Month", "Year") AS accident,
    concat_ws(' ', DayOfWeekClaimed, 'week ' || WeekOfMonthClaimed, MonthClaimed) AS claimed,
    Fault AS fault,
    BasePolicy AS cover,
    concat_ws(', ', Make, VehicleCategory, AgeOfVehicle) AS vehicle,
    VehiclePrice AS vehicle_price,
    Deductible AS deductible,
    Days_Policy_Accident AS days_policy_to_accident,
    PastNumberOfClaims AS past_claims,
    AddressChange_Claim AS address_change,
    PoliceReportFiled = 1 AS police_report,
    WitnessPresent = 1 AS witness,
    RepNumber AS representative,
    PolicyType AS policy_type,
    AccidentArea AS accident_area,
    AgentType AS agent_type,
    Days_Policy_Claim AS days_policy_to_claim,
    NumberOfSuppliments AS supplements,
    NumberOfCars AS cars,
    DriverRating AS driver_rating,
    Age AS driver_age,
    AgeOfPolicyHolder AS holder_age,
    source,
    line
FROM raw_claims
