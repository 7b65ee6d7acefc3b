-- One row a claim, with numbers for its months, weekdays and ranges. A range stands at its midpoint.
-- key: entity_id
SELECT
    PolicyNumber AS entity_id,
    "Year" AS accident_year,
    list_position(getvariable('months'), left("Month", 3)) AS accident_month, -- 1 is January.
    WeekOfMonth AS accident_week,
    list_position(getvariable('weekdays'), left("DayOfWeek", 3)) AS accident_weekday, -- 1 is Monday.
    list_position(getvariable('months'), left(MonthClaimed, 3)) AS claim_month,
    WeekOfMonthClaimed AS claim_week,
    list_position(getvariable('weekdays'), left(DayOfWeekClaimed, 3)) AS claim_weekday,
    Fault AS fault,
    BasePolicy AS cover,
    regexp_replace(lower(PolicyType), '[^\pL\pN]+', ' ', 'g') AS policy_type, -- Whichever dash it was typed with.
    lower(VehicleCategory) AS vehicle_category,
    upper(Make) AS make,
    AccidentArea AS accident_area,
    AgentType AS agent_type,
    AddressChange_Claim AS address_change,
    RepNumber AS representative,
    Deductible AS deductible,
    DriverRating AS driver_rating,
    nullif(Age, 0) AS driver_age,
    getvariable('midpoints')[AgeOfPolicyHolder] AS holder_age,
    getvariable('midpoints')[AgeOfVehicle] AS vehicle_age,
    getvariable('midpoints')[VehiclePrice] AS vehicle_price,
    getvariable('midpoints')[Days_Policy_Accident] AS days_policy_to_accident,
    getvariable('midpoints')[Days_Policy_Claim] AS days_policy_to_claim,
    getvariable('midpoints')[PastNumberOfClaims] AS past_claims,
    getvariable('midpoints')[NumberOfSuppliments] AS supplements,
    getvariable('midpoints')[NumberOfCars] AS cars,
    PoliceReportFiled AS police_report,
    WitnessPresent AS witness,
    FraudFound_P AS label
FROM raw_claims
