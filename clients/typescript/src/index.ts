export { type ArgumentOptions, promptArguments } from "./arguments.ts";
export { Longthread } from "./client.ts";
export type { ClientOptions, RequestOptions } from "./connection.ts";
export {
  Conflict,
  type ErrorCode,
  Forbidden,
  Invalid,
  LongthreadError,
  NotConfigured,
  NotFound,
  NotStored,
  Refused,
  Throttled,
  TimedOut,
  TooLarge,
  Unauthorized,
  Unavailable,
  Unreachable,
} from "./errors.ts";
export type { Address, Messages, ResourceClient } from "./resource.ts";
export type { Fields, Reply, Route, Schemas } from "./routes.ts";
