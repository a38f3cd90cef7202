// Brings opencode's tool calls, questions and state to pi-bridge. `pi-bridge setup opencode` writes this file.

import { spawn, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PROGRAM: string = "";

type Call = { tool: string; args: unknown };
type Reply = { isAllowed?: boolean; refusal?: string; answers?: string[][] };
type Session = { title?: string; agent?: string; parent?: string; lastMessage?: string };
type Order = { kind: "tell"; text: string } | { kind: "stop" };
type Properties = {
  id: string;
  requestID: string;
  sessionID: string;
  permission: string;
  metadata: unknown;
  questions: unknown;
  tool?: { callID: string };
  info: { id: string; title: string; parentID?: string };
  status: { type: string };
  error?: { name: string };
};
type Host = {
  directory: string;
  /** The public client has no call for these replies. */
  client: { _client: { post(request: { url: string; body: object }): Promise<{ error?: unknown }> } };
};

/** An empty reply means that the bridge has nothing to say. It rejects if the hook fails. */
function runHook(input: object, signal?: AbortSignal): Promise<Reply> {
  if (!existsSync(PROGRAM)) return Promise.resolve({});
  return new Promise<string>((resolve, reject) => {
    const hook = spawn(PROGRAM, ["hook", "opencode"], { signal, windowsHide: true });
    const said = { out: "", error: "" };
    hook.stdout.setEncoding("utf8").on("data", (text: string) => (said.out += text));
    hook.stderr.setEncoding("utf8").on("data", (text: string) => (said.error += text));
    hook.stdin.on("error", reject).end(JSON.stringify(input));
    hook.on("error", reject).on("close", (code) => {
      if (code === 0) resolve(said.out);
      else reject(new Error(`pi-bridge could not check this call. ${said.error}`));
    });
  }).then((out) => (out.trim() ? JSON.parse(out) : {}));
}

/** Returns the session's mailbox. It waits, since `opencode run` would exit before a report that didn't. */
function report(input: object): string | undefined {
  try {
    const options = {
      input: JSON.stringify(input),
      encoding: "utf8",
      timeout: 500,
      windowsHide: true,
    } as const;
    return JSON.parse(spawnSync(PROGRAM, ["hook", "opencode"], options).stdout).mailbox;
  } catch {
    return undefined;
  }
}

/** The person's orders that wait there, each with the file whose removal says that it has been carried out. */
function takeOrders(mailbox: string): [Order, string][] {
  const names = existsSync(mailbox) ? readdirSync(mailbox).filter((name) => name.endsWith(".order")) : [];
  return names.sort().map((name) => {
    const taken = join(mailbox, name.replace(/order$/, "taken"));
    renameSync(join(mailbox, name), taken);
    return [JSON.parse(readFileSync(taken, "utf8")), taken];
  });
}

export const PiBridge = async ({ client, directory }: Host): Promise<object> => {
  const sessions = new Map<string, Session>();
  /** The calls under way in each session. One call may need several permissions, and one yes serves them all. */
  const calls = new Map<string, Map<string, Call & { isAllowed?: boolean }>>();
  const waiting = new Map<string, AbortController>();
  const learn = (id: string, news: Session): unknown => sessions.set(id, { ...sessions.get(id), ...news });
  const post = (url: string, body: object): Promise<{ error?: unknown }> =>
    client._client.post({ url, body });
  const about = (session: string): object => ({ directory, session, ...sessions.get(session) });

  const mailboxes = new Map<string, string>();
  const busy = new Set<string>();
  /** For each session, the files of the messages that its model has yet to read. */
  const unread = new Map<string, string[]>();
  /** The model that each session last used, which a message would otherwise change. */
  const models = new Map<string, unknown>();

  function tell(session: string, news: string): void {
    if (news === "busy" && busy.has(session)) return;
    if (news === "busy") busy.add(session);
    else if (news !== "called") busy.delete(session);
    const mailbox = report({ news, ...about(session) });
    if (mailbox) mailboxes.set(session, mailbox);
  }

  async function obey(session: string, order: Order, file: string): Promise<void> {
    const same = { agent: sessions.get(session)?.agent, model: models.get(session) };
    const { error } = await (order.kind === "stop"
      ? post(`/session/${session}/abort`, {})
      : post(`/session/${session}/prompt_async`, { ...same, parts: [{ type: "text", text: order.text }] }));
    if (error) writeFileSync(file.replace(/taken$/, "refused"), "opencode refused it");
    if (error || order.kind === "stop") rmSync(file, { force: true });
    else unread.set(session, [...(unread.get(session) ?? []), file]);
  }

  setInterval(() => {
    for (const [session, mailbox] of mailboxes) {
      const obeyAll = async (): Promise<void> => {
        for (const [order, file] of takeOrders(mailbox)) await obey(session, order, file);
      };
      obeyAll().catch(() => {});
    }
  }, 250).unref();

  /** opencode's own prompt shows meanwhile, and stays if this fails. */
  async function ask({ id, sessionID }: Properties, { tool, args }: Call): Promise<Reply> {
    const end = new AbortController();
    waiting.set(id, end);
    const reply = await runHook({ isAsking: true, tool, args, ...about(sessionID) }, end.signal).catch(
      () => ({}),
    );
    waiting.delete(id);
    return reply;
  }

  async function permit(asked: Properties): Promise<void> {
    // A call that keeps repeating is no more welcome for being allowed.
    const isOfCall = asked.permission !== "doom_loop";
    const call = isOfCall ? calls.get(asked.sessionID)?.get(asked.tool?.callID ?? "") : undefined;
    const { isAllowed, refusal }: Reply = call?.isAllowed
      ? { isAllowed: true }
      : await ask(asked, call ?? { tool: asked.permission, args: asked.metadata ?? {} });
    if (call) call.isAllowed = isAllowed;
    const url = `/permission/${asked.id}/reply`;
    if (isAllowed) await post(url, { reply: "once" });
    else if (refusal) await post(url, { reply: "reject", message: refusal });
  }

  async function answer(asked: Properties): Promise<void> {
    const { answers, refusal } = await ask(asked, { tool: "question", args: { questions: asked.questions } });
    if (answers) await post(`/question/${asked.id}/reply`, { answers });
    else if (refusal) await post(`/question/${asked.id}/reject`, {});
  }

  return {
    async "tool.execute.before"(
      { tool, sessionID, callID }: { tool: string; sessionID: string; callID: string },
      { args }: { args: unknown },
    ): Promise<void> {
      const { refusal } = await runHook({ isAsking: false, tool, args: args ?? {}, ...about(sessionID) });
      if (refusal) throw new Error(refusal);
      calls.set(sessionID, (calls.get(sessionID) ?? new Map()).set(callID, { tool, args }));
    },
    async "tool.execute.after"({ sessionID }: { sessionID: string }): Promise<void> {
      tell(sessionID, "called");
    },
    async "chat.params"({ sessionID }: { sessionID: string }): Promise<void> {
      for (const file of unread.get(sessionID)?.splice(0) ?? []) rmSync(file, { force: true });
    },
    async "chat.message"(
      _: unknown,
      { message }: { message: { sessionID: string; agent: string; model: unknown } },
    ): Promise<void> {
      learn(message.sessionID, { agent: message.agent });
      models.set(message.sessionID, message.model);
    },
    async "experimental.text.complete"(
      { sessionID }: { sessionID: string },
      { text }: { text: string },
    ): Promise<void> {
      if (text.trim()) learn(sessionID, { lastMessage: text });
    },
    async event({
      event: { type, properties },
    }: {
      event: { type: string; properties: Properties };
    }): Promise<void> {
      if (type === "permission.asked") permit(properties).catch(() => {});
      else if (type === "question.asked") answer(properties).catch(() => {});
      else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
        waiting.get(properties.requestID)?.abort();
        tell(properties.sessionID, "called");
      } else if (type === "session.status" && properties.status.type === "busy")
        tell(properties.sessionID, "busy");
      else if (type === "session.error")
        tell(properties.sessionID, properties.error?.name === "MessageAbortedError" ? "stopped" : "failed");
      else if (type === "session.idle") {
        calls.delete(properties.sessionID);
        tell(properties.sessionID, "idle");
      } else if (type === "session.deleted") tell(properties.info.id, "deleted");
      else if (type === "session.created" || type === "session.updated") {
        const { id, title, parentID } = properties.info;
        learn(id, { title, parent: parentID });
      }
    },
  };
};
