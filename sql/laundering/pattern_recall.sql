-- One row a shape in the patterns file: how many of its transfers and attempts were found. Only transfers that a
-- model scored count, since the early ones cannot be found.
-- key: shape
WITH listed AS (
    SELECT
        source, line, attempt, shape, made_at,
        paying_bank || '/' || upper(paying_account) AS from_account,
        paid_bank || '/' || upper(paid_account) AS to_account
    FROM raw_patterns
),
found AS (
    SELECT
        listed.source || ':' || attempt AS attempt, shape,
        bool_or(evidence.entity_id IS NOT NULL) AS is_present,
        bool_or(ranked.is_scored) AS is_scored,
        bool_or(ranked.is_scored AND ranked.rank <= ceil(getvariable('budget') * (SELECT count(*) FROM ranked))) AS is_queued,
        bool_or(case_id IS NOT NULL) AS is_alert
    FROM listed
    LEFT JOIN evidence
        ON evidence."at" = made_at AND evidence.from_account = listed.from_account AND evidence.to_account = listed.to_account
    LEFT JOIN ranked ON ranked.entity_id = evidence.entity_id
    LEFT JOIN case_transfers ON case_transfers.entity_id = evidence.entity_id
    GROUP BY listed.source, listed.line, listed.attempt, shape
)
SELECT
    shape,
    count(*) AS listed, -- Transfers of this shape in the patterns file.
    count(*) FILTER (is_present) AS present, -- Those among the transfers.
    count(*) FILTER (is_scored) AS scored, -- Those that a model scored.
    count(*) FILTER (is_alert) / nullif(scored, 0) AS recall, -- The share of scored transfers that are in a case.
    count(*) FILTER (is_queued) / nullif(scored, 0) AS recall_at_budget, -- The share in the review budget.
    count(DISTINCT attempt) FILTER (is_scored) AS attempts, -- Attempts with a scored transfer.
    count(DISTINCT attempt) FILTER (is_alert) / nullif(attempts, 0) AS attempt_recall -- The share with one in a case.
FROM found
GROUP BY shape
