// What the daemon sends to the page. The Rust side is in src/service/page.

type HostState = "converged" | "pending" | "drifted" | "applying" | "failed" | "unreachable" | "flapping" | "held";

interface Overview {
  error: string | null;
  environments: { name: string; health: HostState }[];
  environment: Environment;
}

interface Environment {
  name: string;
  rollout: "idle" | "running" | "waiting" | "paused" | "halted";
  detail: string | null;
  error: string | null;
  is_paused: boolean;
  commit: { revision: string; subject: string; author: string; accepted_at: string } | null;
  pinned: string | null;
  waiting: { revision: string; reason: string; hosts: number } | null;
  /** A refused commit that an approval would let in. */
  approvable: string | null;
  trace: Trace | null;
  hosts: HostRow[];
  history: Line[];
}

interface HostRow {
  name: string;
  state: HostState;
  revision: string | null;
  detail?: string;
  since?: string;
  needs_attention?: true;
}

interface Trace {
  revision: string;
  started_at: string;
  ended_at: string | null;
  causes: string[];
  total: number;
  done: number;
  failed: number;
  earlier_batches: number;
  batches: Batch[];
}

interface Batch {
  number: number;
  play: string;
  hosts: string;
  size: number;
  failed: string;
  started_at: string;
  ended_at: string | null;
}

interface Line {
  at: string;
  text: string;
  tone: "good" | "bad" | "warn" | "plain";
}

interface Host {
  state: HostState;
  revision: string | null;
  detail: string | null;
  verified_tasks: number;
  assumed_tasks: number;
  unverified_tasks: number;
  owed_handlers: string[];
  unconverged_since: string | null;
  verified_at: string | null;
  tasks: Task[] | null;
  history: Line[];
}

interface Task {
  name: string;
  verdict: "in_sync" | "differs" | "action" | "unverified" | "restless";
  cause: string | null;
  assumed: boolean;
  note: string | null;
  diffs: string[];
}

interface Plan {
  revision: string;
  hosts: number;
  groups: Group[];
  leaving: string[];
  plays: { name: string; batches: number[] }[];
  obstacles: string[];
  /** The body of the order that approves this plan and no other, if it waits. */
  approval: object | null;
}

interface Group {
  hosts: string[];
  cause: string | null;
  error: string | null;
  tasks: Task[];
  handlers: string[];
}

/** One screen. `update` is called whenever the daemon has something new to say. */
interface View {
  root: HTMLElement;
  update(environment: Environment): void | Promise<void>;
}

type Child = Node | string | null | undefined | false | Child[];
