import type { Connection, RequestOptions } from "./connection.ts";
import type { Fields, Item, PagedRoute, Reply, Route, Schemas } from "./routes.ts";

export interface Address {
  resource: string | null;
  /** Default: `main`. */
  thread?: string | undefined;
  /** Default: `default`. */
  agent?: string | undefined;
}

/** Text for what the user said, or any provider's messages, bare or in envelopes. */
export type Messages = string | readonly object[];

/** A route's fields, less the resource and those that the method takes as arguments. */
type Rest<R extends Route, Taken extends string = never> = Omit<Fields<R>, "resource" | Taken>;

/** One resource's memory, as one agent in one thread sees it. Fields have the API's names. */
export class ResourceClient {
  readonly address: Readonly<Address>;
  readonly #connection: Connection;

  constructor(connection: Connection, address: Address) {
    this.#connection = connection;
    this.address = address;
  }

  /** The same resource, with another thread or agent as its default. */
  at(where: Omit<Address, "resource">): ResourceClient {
    return new ResourceClient(this.#connection, { ...this.address, ...where });
  }

  /** The prompt for the next model call. `input` is the new turn, and is not stored. */
  context(
    fields: Rest<"POST /v1/context", "input"> & { input?: Messages } = {},
    options?: RequestOptions,
  ): Promise<Schemas["Context"]> {
    return this.#inThread("POST /v1/context", fields, options);
  }

  append(
    messages: Messages,
    fields: Rest<"POST /v1/messages", "messages"> = {},
    options?: RequestOptions,
  ): Promise<Schemas["Appended"]> {
    const list = typeof messages === "string" ? [{ role: "user", content: messages }] : messages;
    return this.#inThread("POST /v1/messages", { ...fields, messages: list }, options);
  }

  /** Search the messages and memories of all threads. */
  search(
    query: string | null,
    fields: Rest<"POST /v1/search", "query"> = {},
    options?: RequestOptions,
  ): Promise<Schemas["Results"]> {
    return this.#asAgent("POST /v1/search", { ...fields, query }, options);
  }

  /** Erase a phrase, or memories and their own words. What is only found is withheld. */
  forget(what: Rest<"POST /v1/forget">, options?: RequestOptions): Promise<Schemas["Forgotten"]> {
    return this.#inResource("POST /v1/forget", what, options);
  }

  /** Show models again what a forgetting withheld: everywhere, or in one place. */
  undoWithholding(
    what: Rest<"POST /v1/forget/undo">,
    options?: RequestOptions,
  ): Promise<Schemas["Forgotten"]> {
    return this.#inResource("POST /v1/forget/undo", what, options);
  }

  readonly messages = {
    /** The thread's messages, newest first. */
    list: (fields: Rest<"GET /v1/messages"> = {}, options?: RequestOptions) =>
      newestFirst(
        this.#connection.pages("GET /v1/messages", { ...this.address, ...fields }, options),
      ),
    /** Delete messages, and every memory descended from them. */
    delete: (ids: string[], options?: RequestOptions) =>
      this.#inThread("DELETE /v1/messages", { id: ids }, options),
  };

  /** Move all that this resource holds into another, and then erase it. */
  mergeInto(into: string, options?: RequestOptions): Promise<Schemas["Merged"]> {
    return this.#inResource("POST /v1/resources/merge", { into }, options);
  }

  readonly threads = {
    /** The most recently active first. `metadata` keeps those that have these fields. */
    list: (
      { metadata, ...fields }: Rest<"GET /v1/threads", "metadata"> & { metadata?: object } = {},
      options?: RequestOptions,
    ) =>
      this.#list(
        "GET /v1/threads",
        metadata ? { ...fields, metadata: JSON.stringify(metadata) } : fields,
        options,
      ),
    /** One thread, with its `current_task`. */
    get: async (thread: string, options?: RequestOptions) =>
      (await this.#inResource("GET /v1/threads", { thread }, options))
        .items[0] as Schemas["Thread"],
    /** Create a thread ahead of its first message, such as one with `remember: false`. */
    create: (
      thread: string,
      fields: Rest<"POST /v1/threads", "thread"> = {},
      options?: RequestOptions,
    ) => this.#asAgent("POST /v1/threads", { ...fields, thread }, options),
    update: (
      thread: string,
      changes: Rest<"PATCH /v1/threads", "thread">,
      options?: RequestOptions,
    ) => this.#inResource("PATCH /v1/threads", { ...changes, thread }, options),
    /** Copy a thread, or part of it. */
    clone: (
      thread: string,
      fields: Rest<"POST /v1/threads/clone", "thread"> = {},
      options?: RequestOptions,
    ) => this.#inResource("POST /v1/threads/clone", { ...fields, thread }, options),
    /** Begin a new branch with the messages before `at`. The old one is kept, out of view. */
    fork: (
      thread: string,
      at: string,
      fields: Rest<"POST /v1/threads/fork", "thread" | "at"> = {},
      options?: RequestOptions,
    ) => this.#inResource("POST /v1/threads/fork", { ...fields, thread, at }, options),
    /** Bring a branch into view. Only the branch in view is remembered. */
    switch: (thread: string, options?: RequestOptions) =>
      this.#inResource("POST /v1/threads/switch", { thread }, options),
    delete: (
      thread: string,
      fields: Rest<"DELETE /v1/threads", "thread"> = {},
      options?: RequestOptions,
    ) => this.#inResource("DELETE /v1/threads", { ...fields, thread }, options),
  };

  readonly workingMemory = {
    get: (fields: Rest<"GET /v1/working-memory"> = {}, options?: RequestOptions) =>
      this.#inThread("GET /v1/working-memory", fields, options),
    /** Change part of the document, without losing a parallel change. */
    patch: (change: Rest<"PATCH /v1/working-memory">, options?: RequestOptions) =>
      this.#inThread("PATCH /v1/working-memory", change, options),
    put: (fields: Rest<"PUT /v1/working-memory">, options?: RequestOptions) =>
      this.#inThread("PUT /v1/working-memory", fields, options),
    clear: (fields: Rest<"DELETE /v1/working-memory"> = {}, options?: RequestOptions) =>
      this.#inThread("DELETE /v1/working-memory", fields, options),
  };

  /** The picture of the person that opens every prompt: its text, and its lines. */
  profile(options?: RequestOptions) {
    return this.#asAgent("GET /v1/profile", {}, options);
  }

  readonly memories = {
    /** Store a fact for the whole resource. */
    add: async (
      text: string,
      details: Omit<Schemas["GivenMemory"], "text"> = {},
      options?: RequestOptions,
    ) => {
      const memories = [{ ...details, text }];
      const { items } = await this.#asAgent("POST /v1/memories", { memories }, options);
      return items[0] as Schemas["Memory"];
    },
    list: (fields: Rest<"GET /v1/memories"> = {}, options?: RequestOptions) =>
      this.#list("GET /v1/memories", fields, options),
    /** Change what is named, and keep the rest. New text is a correction. */
    update: (
      id: string,
      changes: Omit<Rest<"PATCH /v1/memories">, "id">,
      options?: RequestOptions,
    ) => this.#asAgent("PATCH /v1/memories", { ...changes, id }, options),
    /** Delete memories and their descendants. What tells the same is withheld from models. */
    forget: (ids: string[], options?: RequestOptions) =>
      this.#inResource("DELETE /v1/memories", { id: ids }, options),
  };

  readonly tools = {
    /** The tools that the key may use, as a provider's SDK takes them. */
    definitions: async (fields: Rest<"GET /v1/tools"> = {}, options?: RequestOptions) =>
      // A query cannot hold an empty list, and with no names the service answers every tool.
      fields.name?.length === 0
        ? []
        : (await this.#inThread("GET /v1/tools", fields, options)).items,
    /** Carry out a model's call. A mistake of the model's is a result with `is_error`. */
    run: (fields: Rest<"POST /v1/tools/call">, options?: RequestOptions) =>
      this.#inThread("POST /v1/tools/call", fields, options),
  };

  #inThread<R extends Route>(
    route: R,
    fields: object,
    options?: RequestOptions,
  ): Promise<Reply<R>> {
    return this.#asAgent(route, { thread: this.address.thread, ...fields }, options);
  }

  #asAgent<R extends Route>(route: R, fields: object, options?: RequestOptions): Promise<Reply<R>> {
    return this.#inResource(route, { agent: this.address.agent, ...fields }, options);
  }

  #inResource<R extends Route>(
    route: R,
    fields: object,
    options?: RequestOptions,
  ): Promise<Reply<R>> {
    return this.#connection.send(route, { ...fields, resource: this.address.resource }, options);
  }

  #list<R extends PagedRoute>(
    route: R,
    fields: object,
    options?: RequestOptions,
  ): AsyncGenerator<Item<R>> {
    return this.#connection.items(route, { ...fields, resource: this.address.resource }, options);
  }
}

/** Pages of messages go back in time, but each page runs forwards. */
async function* newestFirst<Message>(pages: AsyncIterable<Message[]>): AsyncGenerator<Message> {
  for await (const page of pages) yield* page.reverse();
}
