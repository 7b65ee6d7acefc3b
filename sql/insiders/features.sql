-- One row a person. An empty amount is nothing paid; an empty count of e-mails is unknown.
-- key: entity_id
WITH paid AS (
    SELECT
        name AS entity_id,
        coalesce(salary, 0) AS salary,
        coalesce(bonus, 0) AS bonus,
        coalesce(long_term_incentive, 0) AS long_term_incentive,
        coalesce(deferred_income, 0) AS deferred_income,
        coalesce(deferral_payments, 0) AS deferral_payments,
        coalesce(loan_advances, 0) AS loan_advances,
        coalesce(other, 0) AS other,
        coalesce(expenses, 0) AS expenses,
        coalesce(director_fees, 0) AS director_fees,
        coalesce(total_payments, 0) AS total_payments,
        coalesce(exercised_stock_options, 0) AS exercised_stock_options,
        coalesce(restricted_stock, 0) AS restricted_stock,
        coalesce(restricted_stock_deferred, 0) AS restricted_stock_deferred,
        coalesce(total_stock_value, 0) AS total_stock_value,
        to_messages,
        from_messages,
        from_poi_to_this_person,
        from_this_person_to_poi,
        shared_receipt_with_poi
    FROM people
)

SELECT
    *,
    total_payments + total_stock_value AS total_compensation, -- Payments and stock together.
    coalesce(bonus / nullif(salary, 0), 0) AS bonus_to_salary, -- Bonus as a multiple of salary; 0 without a salary.
    from_this_person_to_poi / nullif(from_messages, 0) AS ratio_to_poi, -- Share of sent e-mails. Label-derived.
    from_poi_to_this_person / nullif(to_messages, 0) AS ratio_from_poi -- Share of received e-mails. Label-derived.
FROM paid
