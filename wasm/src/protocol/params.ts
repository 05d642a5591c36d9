// The types that follow from a declaration of parameters. The service checks each request against it in Rust.

/**
 * Names and their types. A name that ends in `?` is optional. A type is `string`, `int`, `number`, `bool`, `date`,
 * `datetime`, `any` or `a|b|c`, then optionally `[]`, then optionally ` — description`. An object nests, and `[type]` is
 * a list.
 */
export interface Declaration {
  readonly [name: string]: Declared;
}

type Declared = string | Declaration | readonly [Declared];

/** The parameters that a declaration admits. */
export type Params<D> = Flat<
  { -readonly [K in keyof D as K extends `${string}?` ? never : K]: Value<D[K]> } & {
    -readonly [K in keyof D as K extends `${infer Name}?` ? Name : never]?: Value<D[K]>;
  }
>;

type Value<D> = D extends string
  ? Named<Trimmed<D extends `${infer Name} — ${string}` ? Name : D>>
  : D extends readonly [infer Item]
    ? Value<Item>[]
    : Params<D>;

type Named<N extends string> = N extends `${infer Item}[]`
  ? Named<Item>[]
  : N extends keyof Scalars
    ? Scalars[N]
    : N extends `${string}|${string}`
      ? Exclude<Words<N>, "">
      : unknown;

interface Scalars {
  string: string;
  int: number;
  number: number;
  bool: boolean;
  date: string;
  datetime: string;
  any: unknown;
}

type Words<N extends string> = N extends `${infer Word}|${infer Rest}` ? Trimmed<Word> | Words<Rest> : Trimmed<N>;
type Trimmed<S extends string> = S extends ` ${infer Rest}` | `${infer Rest} ` ? Trimmed<Rest> : S;
type Flat<T> = { [K in keyof T]: T[K] } & {};

/** What a value is after a trip through the store as JSON: a `Date` comes back as a string. */
export type Stored<T> = T extends { toJSON(): infer J } ? J : T extends object ? { [K in keyof T]: Stored<T[K]> } : T;
