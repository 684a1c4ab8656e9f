/** Each route's fields and reply, read off the generated types. */

import type { components, paths } from "./openapi.ts";

export type Schemas = components["schemas"];

type Method = "get" | "post" | "put" | "patch" | "delete";
type Operations = {
  [Path in keyof paths]: {
    [M in Method]: paths[Path][M] extends { responses: object }
      ? { route: `${Uppercase<M>} ${Path}`; operation: paths[Path][M] }
      : never;
  }[Method];
}[keyof paths];
type Operation<R extends Route> = Extract<Operations, { route: R }>["operation"];
type Json<Body> = { content: { "application/json": Body } };

/** A method and a path, such as `"GET /v1/threads"`. */
export type Route = Operations["route"];

/** What a route takes, whether it travels in the body or in the query string. */
export type Fields<R extends Route> =
  Operation<R> extends { requestBody: Json<infer Body> }
    ? Body
    : Operation<R> extends { parameters: { query?: infer Query } }
      ? [NonNullable<Query>] extends [never]
        ? Record<string, never>
        : NonNullable<Query>
      : never;

export type Reply<R extends Route> = Operation<R>["responses"] extends
  | { 200: Json<infer Body> }
  | { 201: Json<infer Body> }
  | { 202: Json<infer Body> }
  ? Body
  : unknown;

export type PagedRoute = { [R in Route]: "next_cursor" extends keyof Reply<R> ? R : never }[Route];
export type Item<R extends Route> = Reply<R> extends { items: (infer Listed)[] } ? Listed : never;
