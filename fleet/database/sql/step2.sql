-- Format 2: the requests that wait for a person, and votes on their way to a host. All of it is sealed.

-- Unlogged, so that no detail reaches the WAL, a standby or a base backup. After a crash the hosts post them again.
CREATE UNLOGGED TABLE interlock.requests (
  host integer NOT NULL,
  id text NOT NULL CHECK (length(id) <= 64),
  version uuid NOT NULL DEFAULT gen_random_uuid(),
  expires timestamptz NOT NULL,
  readers jsonb NOT NULL,  -- for each approver's key, the key that opens the next two
  summary text NOT NULL CHECK (octet_length(summary) <= 1048576),
  details text NOT NULL,
  PRIMARY KEY (host, id)
);
ALTER TABLE interlock.requests ALTER details SET STORAGE EXTERNAL;
CREATE INDEX ON interlock.requests (expires);

CREATE TABLE interlock.mail (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  host integer NOT NULL,
  expires timestamptz NOT NULL,
  vote text CHECK (octet_length(vote) <= 65536),  -- until it is answered
  answer text CHECK (octet_length(answer) <= 65536)
);
CREATE INDEX ON interlock.mail (host, id) WHERE vote IS NOT NULL;
CREATE INDEX ON interlock.mail (expires);

-- For what a host that has gone leaves behind.
CREATE FUNCTION interlock.sweep() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM interlock.requests
  WHERE (host, id) IN (SELECT host, id FROM interlock.requests WHERE expires < now() FOR UPDATE SKIP LOCKED);
  DELETE FROM interlock.mail WHERE id IN (SELECT id FROM interlock.mail WHERE expires < now() FOR UPDATE SKIP LOCKED);
$$;

CREATE FUNCTION interlock.post_request(which integer, its_id text, its_expiry timestamptz, its_readers jsonb,
                                       its_summary text, its_details text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  DELETE FROM interlock.requests WHERE host = which AND id = its_id;
  INSERT INTO interlock.requests (host, id, expires, readers, summary, details)
  VALUES (which, its_id, its_expiry, its_readers, its_summary, its_details);
  NOTIFY interlock_queue;
END $$;

-- Removes all but these, and returns those that are left.
CREATE FUNCTION interlock.keep_requests(which integer, ids jsonb) RETURNS SETOF text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  DELETE FROM interlock.requests WHERE host = which AND NOT ids ? id;
  IF FOUND THEN
    NOTIFY interlock_queue;
  END IF;
  RETURN QUERY SELECT id FROM interlock.requests WHERE host = which;
END $$;

-- Null if there is no such request.
CREATE FUNCTION interlock.send_vote(which integer, request text, sealed text) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  sent bigint;
BEGIN
  INSERT INTO interlock.mail (host, expires, vote)
  SELECT host, expires + interval '1 minute', sealed FROM interlock.requests WHERE host = which AND id = request
  RETURNING id INTO sent;
  PERFORM pg_notify('interlock_votes_' || which, '');
  RETURN sent;
END $$;

CREATE FUNCTION interlock.waiting_votes(which integer, most integer) RETURNS TABLE (id bigint, vote text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  RETURN QUERY SELECT m.id, m.vote FROM interlock.mail m
               WHERE m.host = which AND m.vote IS NOT NULL ORDER BY m.id LIMIT most;
END $$;

CREATE FUNCTION interlock.answer_vote(which integer, sent bigint, sealed text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM interlock.check_own(which);
  UPDATE interlock.mail SET vote = NULL, answer = sealed WHERE id = sent AND host = which AND vote IS NOT NULL;
  NOTIFY interlock_answers;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA interlock FROM PUBLIC;
