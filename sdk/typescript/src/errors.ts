import type { LogRecord } from "./records.js";

/** All the fields of the API's error. */
export interface ErrorDetails {
  code: string;
  message: string;
  request_id?: string;
  endpoint?: string;
  registration?: string;
  [field: string]: unknown;
}

/** A call failed. */
export class WeirError extends Error {
  readonly code: string;

  constructor(
    readonly details: ErrorDetails,
    /** In seconds. */
    readonly retryAfter = 0,
    options?: ErrorOptions,
  ) {
    super(`${details.code}: ${details.message}`, options);
    this.name = new.target.name;
    this.code = details.code;
  }
}

/** The request cannot succeed as it is. */
export class BadRequestError extends WeirError {}
/** The key is wrong, or may not do this. */
export class ForbiddenError extends WeirError {}
/** There is no such thing. */
export class NotFoundError extends WeirError {}
/** The call does not fit the present state. Its code is consumer_replaced if another process has the consumer's name. */
export class ConflictError extends WeirError {}
/** The tenant is over a rate. */
export class RateLimitedError extends WeirError {}
/** Weir cannot serve the call now, or did not answer. */
export class UnavailableError extends WeirError {}

/** A setting is missing or wrong. */
export class SettingsError extends Error {
  override name = "SettingsError";
}

/** A producer has failed, and `count` records are not known to be stored. */
export class NotWrittenError extends Error {
  override name = "NotWrittenError";

  constructor(
    readonly count: number,
    cause: unknown,
  ) {
    super(`${count} records are not known to be stored: ${cause}`, { cause });
  }
}

/** A handler throws this to say that the records before this one are done, and that this one failed. */
export class RecordFailed extends Error {
  override name = "RecordFailed";
  readonly reason: string;

  constructor(
    readonly record: LogRecord,
    reason: unknown,
  ) {
    super(`offset ${record.offset} of partition ${record.partition} of topic "${record.topic}": ${reason}`);
    this.reason = String(reason);
  }
}
