-- Aegra copies messages into tables of its own: each run's input and output, and a thread's name.
-- Triggers remove the copies, so that it makes no difference which process does the erasing.
SELECT pg_advisory_xact_lock(hashtext('recollect aegra'));

-- An erasure begins with a note, whose key is the user's label. That is their identity on Aegra.
CREATE OR REPLACE FUNCTION recollect_erase_aegra_user() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    threads text[] := ARRAY(SELECT thread_id FROM thread WHERE user_id = NEW.key);
BEGIN
    DELETE FROM checkpoints WHERE thread_id = ANY(threads);
    DELETE FROM checkpoint_blobs WHERE thread_id = ANY(threads);
    DELETE FROM checkpoint_writes WHERE thread_id = ANY(threads);
    DELETE FROM thread WHERE thread_id = ANY(threads);  -- and with it, its runs
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER recollect_erase_aegra_user AFTER INSERT OR UPDATE ON store
FOR EACH ROW WHEN (NEW.prefix = 'recollect.erased') EXECUTE FUNCTION recollect_erase_aegra_user();

-- Deleting a thread removes its last checkpoint, and so does forgetting a memory everywhere.
CREATE OR REPLACE FUNCTION recollect_clear_aegra_thread() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM checkpoints WHERE thread_id = OLD.thread_id) THEN
        DELETE FROM runs WHERE thread_id = OLD.thread_id;
        UPDATE thread SET metadata_json = metadata_json || '{"thread_name": ""}'
        WHERE thread_id = OLD.thread_id;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER recollect_clear_aegra_thread AFTER DELETE ON checkpoints
FOR EACH ROW EXECUTE FUNCTION recollect_clear_aegra_thread();
