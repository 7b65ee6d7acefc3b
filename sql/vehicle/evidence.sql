-- One row a claim, as it was filed.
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
    source,
    line
FROM raw_claims
