-- Format 1: hosts, and their records and checkpoints. A released step never changes.

CREATE SCHEMA IF NOT EXISTS interlock;
CREATE TABLE interlock.format (version integer NOT NULL);
INSERT INTO interlock.format VALUES (0);

CREATE TABLE interlock.hosts (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  origin text NOT NULL UNIQUE CHECK (length(origin) <= 256),
  key text NOT NULL CHECK (length(key) <= 512),  -- the log's first
  name text NOT NULL CHECK (length(name) <= 256),
  region text CHECK (length(region) <= 64),
  login name NOT NULL,  -- the one that may append to it
  enrolled timestamptz NOT NULL DEFAULT now(),
  size bigint NOT NULL DEFAULT 0,
  signed_size bigint NOT NULL DEFAULT 0,  -- of the log on the host, at its last contact
  seen timestamptz NOT NULL DEFAULT now(),
  caught_up timestamptz
) WITH (fillfactor = 50);

-- `body` is the exact text that was hashed. The columns before it repeat parts of it.
CREATE TABLE interlock.records (
  host integer NOT NULL,
  idx bigint NOT NULL,
  time timestamptz NOT NULL,
  score integer,
  rules text[],
  kind text,
  agent text,
  session text,
  call_id text,
  tool text,
  verdict text,
  outcome text,
  approval text,
  approver text,
  vote text,
  operator text,
  policy text,
  body text NOT NULL CHECK (octet_length(body) <= 65535),
  PRIMARY KEY (host, idx)
) PARTITION BY HASH (host);
CREATE INDEX ON interlock.records (time);
CREATE INDEX ON interlock.records (session COLLATE "C") WHERE session IS NOT NULL;
CREATE INDEX ON interlock.records (call_id COLLATE "C") WHERE call_id IS NOT NULL;
CREATE INDEX ON interlock.records (approval COLLATE "C") WHERE approval IS NOT NULL;
CREATE INDEX ON interlock.records (host, idx) WHERE kind = 'policy';

-- One for each batch. `note` may cover more than `size` records; `proof` then shows that it starts with them.
CREATE TABLE interlock.checkpoints (
  host integer NOT NULL,
  size bigint NOT NULL,
  note text NOT NULL CHECK (octet_length(note) <= 65536),
  proof text NOT NULL CHECK (octet_length(proof) <= 4096),
  received timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (host, size)
) PARTITION BY HASH (host);

DO $$
BEGIN
  FOR part IN 0..15 LOOP
    EXECUTE format('CREATE TABLE interlock.records_%s PARTITION OF interlock.records
                    FOR VALUES WITH (MODULUS 16, REMAINDER %1$s)', part);
  END LOOP;
  FOR part IN 0..3 LOOP
    EXECUTE format('CREATE TABLE interlock.checkpoints_%s PARTITION OF interlock.checkpoints
                    FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', part);
  END LOOP;
END $$;

CREATE TABLE interlock.rotations (
  host integer NOT NULL,
  number integer NOT NULL,
  evidence text NOT NULL CHECK (octet_length(evidence) <= 262144),
  PRIMARY KEY (host, number)
);

-- A host's own word that its log no longer extends what is here, with the checkpoint that it has instead.
CREATE TABLE interlock.alarms (
  host integer NOT NULL,
  problem text NOT NULL CHECK (problem IN ('forked', 'rolled_back')),
  note text NOT NULL CHECK (octet_length(note) <= 65536),
  received timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (host, problem)
);

-- The functions below run with the rights of the schema's owner, who may also act for any host.
CREATE FUNCTION interlock.check_own(which integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM FROM interlock.hosts
  WHERE id = which AND (login = session_user OR pg_has_role(session_user, current_user, 'MEMBER'));
  IF NOT FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = format('that host was not enrolled by the login %s', session_user);
  END IF;
END $$;

CREATE FUNCTION interlock.enrol(its_origin text, its_key text, its_name text, its_region text) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  known interlock.hosts;
BEGIN
  -- Looking first spends no number on a host that is known.
  IF NOT EXISTS (SELECT FROM interlock.hosts WHERE origin = its_origin) THEN
    INSERT INTO interlock.hosts (origin, key, name, region, login)
    VALUES (its_origin, its_key, its_name, nullif(its_region, ''), session_user) ON CONFLICT (origin) DO NOTHING;
  END IF;
  SELECT * INTO STRICT known FROM interlock.hosts WHERE origin = its_origin;
  PERFORM interlock.check_own(known.id);
  IF known.key <> its_key THEN
    RAISE 'this log is enrolled with another key; run `interlock fleet verify`';
  END IF;
  RETURN known.id;
END $$;

-- Where a host's rows end. It keeps the host's other shippers waiting until the transaction is over.
CREATE FUNCTION interlock.take_turn(which integer, OUT size bigint, OUT note text, OUT rotations bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  SELECT h.size INTO size FROM interlock.hosts h WHERE h.id = which FOR NO KEY UPDATE;
  SELECT c.note INTO note FROM interlock.checkpoints c WHERE c.host = which ORDER BY c.size DESC LIMIT 1;
  SELECT count(*) INTO rotations FROM interlock.rotations r WHERE r.host = which;
END $$;

CREATE FUNCTION interlock.end_turn(which integer, log_size bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  UPDATE interlock.hosts
  SET signed_size = log_size, seen = now(), caught_up = CASE WHEN size >= log_size THEN now() ELSE caught_up END
  WHERE id = which;
END $$;

CREATE FUNCTION interlock.raise_alarm(which integer, its_problem text, its_note text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  INSERT INTO interlock.alarms (host, problem, note) VALUES (which, its_problem, its_note) ON CONFLICT DO NOTHING;
END $$;

-- COPY refuses tables with row security, so each statement's rows are checked by a trigger instead.
CREATE FUNCTION interlock.only_own_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(host) FROM (SELECT DISTINCT host FROM added) AS named;
  RETURN NULL;
END $$;

CREATE FUNCTION interlock.only_appended() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  run record;
BEGIN
  FOR run IN SELECT host, min(idx) AS low, max(idx) AS high, count(*) AS total FROM added GROUP BY host LOOP
    PERFORM interlock.check_own(run.host);
    UPDATE interlock.hosts SET size = run.high + 1
    WHERE id = run.host AND size = run.low AND run.total = run.high - run.low + 1;
    IF NOT FOUND THEN
      RAISE check_violation USING MESSAGE = 'records can only be appended, without a gap';
    END IF;
  END LOOP;
  RETURN NULL;
END $$;

CREATE TRIGGER guard AFTER INSERT ON interlock.records REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION interlock.only_appended();
CREATE TRIGGER guard AFTER INSERT ON interlock.checkpoints REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION interlock.only_own_rows();
CREATE TRIGGER guard AFTER INSERT ON interlock.rotations REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION interlock.only_own_rows();

CREATE VIEW interlock.events AS
SELECT h.name AS host, h.origin, r.idx, r.time, r.score, r.rules, r.kind, r.agent, r.session, r.call_id, r.tool,
       r.verdict, r.outcome, r.approval, r.approver, r.vote, r.operator, r.policy, r.body
FROM interlock.records r JOIN interlock.hosts h ON h.id = r.host;

CREATE VIEW interlock.decisions AS
SELECT host, origin, idx, time, agent, session, call_id, tool, verdict, score, rules, approval, policy,
       (body::jsonb -> 'risk' ->> 'data')::integer AS data,
       (body::jsonb -> 'risk' ->> 'untrusted')::integer AS untrusted,
       (body::jsonb -> 'risk' ->> 'egress')::integer AS egress,
       (body::jsonb -> 'risk' ->> 'impact')::integer AS impact,
       (body::jsonb ->> 'confined')::boolean AS confined,
       body::jsonb ->> 'would' AS would
FROM interlock.events WHERE kind = 'decision';

CREATE VIEW interlock.votes AS
SELECT host, origin, idx, time, agent, session, approval, approver, vote,
       body::jsonb ->> 'state' AS state,
       (body::jsonb ->> 'decision')::bigint AS decision,
       (body::jsonb ->> 'key_exposed')::boolean AS key_exposed
FROM interlock.events WHERE kind = 'approval' AND vote IS NOT NULL;

CREATE VIEW interlock.outcomes AS
SELECT host, origin, idx, time, agent, session, call_id, outcome,
       (body::jsonb ->> 'exit_code')::integer AS exit_code,
       (body::jsonb ->> 'decision')::bigint AS decision
FROM interlock.events WHERE kind = 'outcome';

CREATE VIEW interlock.host_status AS
SELECT h.name AS host, h.origin, h.region, h.size AS records, latest.time AS last_time, latest.kind AS last_kind,
       h.seen, greatest(h.signed_size - h.size, 0) AS behind, now() - coalesce(h.caught_up, h.enrolled) AS lag,
       (SELECT policy FROM interlock.records WHERE host = h.id AND kind = 'policy' ORDER BY idx DESC LIMIT 1) AS policy,
       (SELECT min(problem) FROM interlock.alarms WHERE host = h.id) AS alarm
FROM interlock.hosts h
LEFT JOIN LATERAL (SELECT time, kind FROM interlock.records WHERE host = h.id AND idx = h.size - 1 LIMIT 1) latest ON true;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA interlock FROM PUBLIC;
