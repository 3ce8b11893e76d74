/*
 * Approving, spending, stopping and reloading, between the loop and the journal.
 *
 * Two callers keep making one call that the policy holds. A person approves it, and an operator stops, resumes and
 * reloads. Any commit may fail, and any call may be refused for its deadline while its work goes on. The loop is one
 * thread, so each of its steps is atomic. The model is written by hand from engine/call/judge.cpp, engine/consent/,
 * engine/journal/journal.cpp and engine/commands/stop_button.cpp, and must change with them.
 *
 * Each -DWITHOUT_... takes one guard out, and must make an assertion fail.
 */

#define CALLS 3
#define VOTES 2
#define JOBS 3

mtype = { none, pending, approved, used, voided };
mtype = { call, vote, stop, resume, reload };

/* The request's state, the policy in force, and whether a stop is recorded. The last two are only for the assertions. */
typedef Store {
  mtype request = none;
  byte id;
  bit policy;
  bit halted;
  bit shown_under; /* the policy under which the request was opened */
  byte opened_at;  /* how many stops had been pressed by then */
}
Store disk;
Store open; /* the transaction */

/* The job, the loop's stop flag, policy and count of stops when it was submitted, and the request that it names. */
chan queue = [JOBS] of { mtype, bit, bit, byte, byte };
/* The job, whether it took effect, the request that it names, and the count of stops that it was submitted at. */
chan replies = [JOBS] of { mtype, bit, byte, byte };

bit stopped;
bit policy;
byte presses;
bit is_resuming;
byte unanswered;
byte acted_on; /* a bit for each request whose approval has let a call act */
byte spent;    /* and for each whose spending is on disk */

inline copy(to, from) {
  to.request = from.request; to.id = from.id; to.policy = from.policy; to.halted = from.halted;
  to.shown_under = from.shown_under; to.opened_at = from.opened_at
}

inline void_request() {
  if
  :: open.request == pending || open.request == approved -> open.request = voided
  :: else
  fi
}

inline record_stop() {
  if
  :: !open.halted -> open.halted = 1; void_request()
  :: else
  fi
}

inline submit(job, named) {
  unanswered++;
  queue ! job, stopped, policy, presses, named
}

active proctype loop() {
  byte calls, votes, id, at;
  bit done, has_reloaded;
  mtype job;
end:
  do
  :: atomic { unanswered < JOBS && calls < CALLS -> calls++; submit(call, 0) }
  :: atomic { unanswered < JOBS && votes < VOTES && disk.request == pending -> votes++; submit(vote, disk.id) }
  :: atomic { unanswered < JOBS && presses < 2 -> stopped = 1; presses++; submit(stop, 0) }
  :: atomic { unanswered < JOBS && stopped && !is_resuming -> is_resuming = 1; submit(resume, 0) }
  :: atomic { unanswered < JOBS && !has_reloaded -> has_reloaded = 1; submit(reload, 0) }
  :: atomic {
      replies ? job, done, id, at;
      unanswered--;
      if
      :: job == call && done ->
        if
        :: skip /* it was refused for its deadline */
#ifdef WITHOUT_LAST_LOOK
        :: true ->
#else
        :: !stopped ->
#endif
          assert(spent & (1 << id));      /* nothing acts before its record is durable */
          assert(!(acted_on & (1 << id))); /* an approval is good once */
          assert(!stopped);               /* nothing acts during a stop */
          acted_on = acted_on | (1 << id)
        fi
      :: job == resume ->
        is_resuming = 0;
#ifdef WITHOUT_COUNTING_PRESSES
        stopped = (done -> 0 : stopped);
#else
        stopped = (done && at == presses -> 0 : stopped);
#endif
        assert(stopped || at == presses) /* a resume never lifts a stop that was pressed after it */
      :: job == reload && done -> policy = 1
      :: else
      fi;
      job = 0; done = 0; id = 0; at = 0
    }
  od
}

/* A batch is any number of jobs in one transaction. Their replies wait in `held` until it has ended. */
active proctype journal() {
  chan held = [JOBS] of { mtype, bit, byte, byte };
  mtype job;
  bit saw_stop, saw_policy, done, committed;
  byte at, id, spending;
end:
  do
  :: atomic {
      queue ? job, saw_stop, saw_policy, at, id;
      done = job != call;
#ifndef WITHOUT_FRESH_POLICY
      saw_policy = open.policy;
#endif
      if
      :: job == call && !saw_stop ->
        assert(saw_policy == open.policy); /* no call is judged by a policy that the log has replaced */
        if
        :: open.request == approved ->
          assert(open.shown_under == open.policy); /* nor is an approval spent under other terms */
          assert(open.opened_at == at);            /* or after a stop */
#ifndef WITHOUT_SPENDING
          open.request = used;
#endif
          id = open.id; done = 1; spending = spending | (1 << id)
        :: open.request == pending
        :: else -> open.id++; open.request = pending; open.shown_under = saw_policy; open.opened_at = at
        fi
      :: job == vote && open.request == pending && open.id == id -> open.request = approved
      :: job == stop -> record_stop()
      :: job == resume ->
#ifndef WITHOUT_LATE_RECORD
        record_stop();
#endif
        open.halted = 0
      :: job == reload ->
#ifndef WITHOUT_VOIDING
        void_request();
#endif
        open.policy = 1
      :: else
      fi;
      held ! job, done, id, at;
      job = 0; saw_stop = 0; saw_policy = 0; done = 0; id = 0; at = 0
    }
  :: atomic {
      nempty(held) ->
      if
      :: committed = 1; copy(disk, open); spent = spent | spending
      :: committed = 0; copy(open, disk)
      fi;
#ifdef WITHOUT_WAITING
      committed = 1;
#endif
      do
      :: nempty(held) -> held ? job, done, id, at; replies ! job, (done && committed), id, at
      :: empty(held) -> break
      od;
      spending = 0; committed = 0; job = 0; done = 0; id = 0; at = 0
    }
  od
}
