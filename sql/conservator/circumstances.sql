-- One row a person with a ledger: their means, residence and way of filing, now and in the two years before.
-- key: entity_id
WITH both_spans AS (
    SELECT false AS is_past, * FROM payments
    UNION ALL BY NAME
    SELECT true AS is_past, * FROM payments_to_date WHERE period BETWEEN getvariable('year') - 2 AND getvariable('year') - 1
),
streams AS (
    SELECT
        entity_id, is_past, category, role, flow, count(*) AS payments, sum(cents) / 100 AS dollars,
        coalesce(sum(cents) FILTER (NOT is_ordered), 0) / 100 AS unordered,
        min(day) AS first_day, max(day) AS last_day,
        min(day) FILTER (lives_in_care) AS first_in_care, max(day) FILTER (lives_in_care) AS last_in_care,
        max(cents, 3) AS largest
    FROM both_spans
    GROUP BY entity_id, is_past, category, role, flow
),
totals AS (
    SELECT
        entity_id, is_past, sum(payments) FILTER (flow <> 'transfer_in') AS transactions,
        -- A windfall is not income to live on, so a stream's two largest payments count as three times its third.
        sum((CASE
            WHEN payments >= 3 THEN dollars - (greatest(largest[1] - 3 * largest[3], 0)
                + greatest(largest[2] - 3 * largest[3], 0)) / 100
            WHEN role = 'regular_income' THEN dollars
        END)::DECIMAL(28, 2)) FILTER (flow = 'income')::DOUBLE AS income,
        sum(unordered::DECIMAL(28, 2)) FILTER (flow = 'spending' AND role <> 'necessity')::DOUBLE AS costs,
        sum(dollars::DECIMAL(28, 2)) FILTER (flow = 'spending' AND role LIKE '%bill')::DOUBLE AS bills,
        coalesce(sum(payments) FILTER (flow = 'spending'), 0)::BIGINT AS spendings,
        -- The busiest category is left out of the itemising, as a skim would be that one.
        spendings - coalesce(max(payments) FILTER (flow = 'spending'), 0) AS itemised,
        count(*) FILTER (flow = 'spending') AS categories,
        min(first_day) FILTER (role = 'care_bill' AND payments >= 2) AS first_care_bill,
        min(first_in_care) AS first_in_care, max(last_in_care) AS last_in_care,
        -- Funerals, final bills and lawyers are paid after a death, so they show no life.
        max(last_day) FILTER (role IN ('regular_income', 'cash', 'home', 'gift')) AS last_sign,
        max(last_day) FILTER (flow = 'spending' AND role NOT IN ('necessity', 'fee')) AS last_spent,
        max(last_day) FILTER (regexp_matches(category, '(?i)funeral|burial|cremat')) AS funeral
    FROM streams
    GROUP BY entity_id, is_past
),
earlier AS (
    SELECT history_id, sum(days_observed) / 365 AS past_years
    FROM time_on_record_to_date
    WHERE getvariable('year') - year(ends_on) IN (1, 2)
    GROUP BY history_id
),
yearly AS (
    SELECT
        record.entity_id, record.history_id, first_day, last_day, days_observed,
        greatest(days_observed, 30) / 365 AS years,
        CASE WHEN past.transactions >= 6 AND earlier.past_years >= 0.2 THEN earlier.past_years END AS past_span,
        coalesce(now.transactions, 0)::BIGINT AS own_rows,
        -- A diversion must not lower the means, so earlier income counts too.
        greatest(coalesce(now.income, 0) / years, CASE WHEN past_span > 0.5 THEN 0.9 * past.income / past_span END)
            AS yearly_income,
        coalesce(now.costs, 0) / years AS yearly_costs,
        coalesce(past.costs, 0) / past_span AS past_costs,
        coalesce(now.bills, 0) / years AS yearly_bills,
        coalesce(now.spendings, 0) AS own_spendings,
        past.spendings AS earlier_spendings,
        ln(coalesce(now.itemised, 0) / years + 4) AS detail,
        ln(coalesce(now.categories, 0) + 1) AS variety,
        ln(past.itemised / past_span + 4) AS past_detail,
        ln(past.categories + 1) AS past_variety,
        least(in_care_since, now.first_care_bill, past.first_care_bill) AS known_in_care,
        least(known_in_care, now.first_in_care) AS care_began,
        CASE WHEN known_in_care IS NULL THEN now.last_in_care ELSE last_day END AS care_ended,
        coalesce(died_on, CASE WHEN now.funeral >= now.last_sign THEN now.last_sign END) AS death,
        least(death, greatest(now.last_sign, now.last_spent)) AS last_alive
    FROM time_on_record AS record
    LEFT JOIN totals AS now ON now.entity_id = record.entity_id AND NOT now.is_past
    LEFT JOIN totals AS past ON past.entity_id = record.history_id AND past.is_past
    LEFT JOIN earlier ON earlier.history_id = record.history_id
    LEFT JOIN assignments ON assignments.entity_id = record.history_id
),
described AS (
    SELECT
        *,
        yearly_income > 0.1 * yearly_costs AS has_income,
        greatest(CASE WHEN has_income THEN yearly_income ELSE yearly_costs END, 100) AS means,
        -- Without income, earlier spending is the better yardstick: a scheme of this year has not swollen it.
        greatest(CASE WHEN has_income THEN yearly_income ELSE past_costs END, 100) AS past_means,
        CASE
            WHEN care_began > last_day OR care_began IS NULL THEN 0
            WHEN care_began <= first_day + 31 AND care_ended >= last_day - 31 THEN 1
            ELSE (care_ended - greatest(care_began, first_day) + 1) / (last_day - first_day + 1)
        END AS care,
        ln(means / 20000) AS wealth,
        ln(past_means / 20000) AS past_wealth,
        CASE WHEN has_income THEN least(yearly_bills / means, 1.5) ELSE 0 END AS bills_share
    FROM yearly
)
SELECT
    entity_id,
    own_rows >= 6 AND days_observed >= 45 OR own_rows >= 24 AS is_scored, -- False where the ledger holds too little.
    days_observed, -- Time on record.
    own_rows AS transactions, -- Less refunded ones, adjustments and transfers in.
    round(means, 2) AS means, -- A year's income; without recorded income, a year's spending.
    has_income, -- Whether `means` is income.
    round(care, 4) AS care_share, -- The part of the time lived in care.
    past_span IS NOT NULL AS has_past, -- Whether the two years before hold enough to compare with.
    round(least(greatest(0.08 * means * greatest(years, 0.5), 250), 2500), 2) AS material,
        -- A sum that matters to this person: 8% of their means, from $250 to $2,500.
    -- A move still brings the old home's bills for two months.
    CASE WHEN care > 0 THEN care_began + CASE WHEN care_began > first_day + 31 THEN 60 ELSE 0 END END AS settled_in_care,
    CASE WHEN care > 0 THEN care_ended END AS in_care_until,
    death AS died_by, -- The date of death, or else the last sign of life before a funeral.
    last_alive AS alive_until, -- The last sign of life.
    first_day,
    last_day,
    years,
    past_span AS past_years,
    round(past_means, 2) AS past_means,
    own_spendings AS spendings, -- Payments that are spending.
    earlier_spendings AS past_spendings,
    [1, wealth, wealth ** 2, detail, variety, ln(years), has_income::INTEGER, care, care * wealth, care * detail,
        care * (1 - care), bills_share]::DOUBLE[] AS traits, -- What makes people peers.
    CASE WHEN has_past THEN [1, past_wealth, past_wealth ** 2, past_detail, past_variety, ln(years), has_income::INTEGER,
        care, care * past_wealth, care * past_detail, care * (1 - care), ln(past_span)]::DOUBLE[]
    END AS past_traits, -- The same, as they were before any scheme of this year.
    history_id,
    getvariable('year')::INTEGER AS period
FROM described
