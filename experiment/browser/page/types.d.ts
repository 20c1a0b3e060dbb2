// What script.py sends, and what records.py takes.

export type Look = {
  background: number;
  smooths: boolean;
  font: string;
  direction: string;
  imagePx: number;
  roomShare: number;
  minScreenPx: number;
  needsCard: boolean;
  largestDeg: number;
  distanceCm: number;
};

export type Field = { name: string; label: string; choices: [string, string][]; isNumber?: boolean };
export type Hosting = { plans: number; places: number; holdMinutes: number; redirects: boolean };

export type Welcome = {
  study: string;
  text: Record<string, string>;
  look: Look;
  fields: Field[];
  idParameters: string[];
  needsId: boolean;
  isFull: boolean;
  hosting?: Hosting;
};

export type Keys = Record<string, number | string>;

export type Task = {
  keys: Keys;
  legend: string;
  points?: [number, string][];
  labels?: string[];
  mostClicks?: number;
  confidence?: { keys: Keys; text: string };
};

export type Timing = {
  fixation_s?: number;
  exposure_s?: number;
  mask_s?: number;
  deadline_s?: number;
  blank_s?: number;
};
export type TextStep = { text: string; isBreak: boolean };

export type TrialStep = {
  trial: number;
  image: string;
  mask: string;
  timing: Timing;
  response: number;
  fieldShare: number;
  sizeDeg: number;
  clears: boolean;
};

export type Step = TextStep | TrialStep;

export type Script = {
  look: Look;
  before: number;
  total: number;
  pause: string;
  resume: string;
  responses: Task[];
  steps: Step[];
};

export type End = { text: Record<string, string>; code?: string; url?: string; isLast: boolean; isPreview: boolean };
export type Standing = { done: number; script?: Script; end?: End };
export type Joining = { id: string; fields: Record<string, string>; preview: string };
export type Given = { response?: number | string; clicks?: number[][]; rt?: number; confidence?: number | string };
export type Entry = { type: string; at: string; trial?: number; [detail: string]: unknown };
export type Numbered = { number: number; record: Entry };
export type Press = { name: string; time: number; place?: [number, number]; value?: number };

/** Where the study and its answers are kept: our own server, or JATOS. */
export type Host = {
  welcome(): Promise<Welcome>;
  visit(): { parameters: URLSearchParams; preview: string };
  /** Undefined for someone who has not joined. */
  standing(store: import("./store.js").Store): Promise<Standing | undefined>;
  join(store: import("./store.js").Store, joining: Joining): Promise<Standing>;
  image(store: import("./store.js").Store, name: string): Promise<Blob>;
  /** How many answers it now has, if it knows. */
  send(store: import("./store.js").Store, records: Numbered[]): Promise<number | undefined>;
  /** Called once all is stored. It may give what the last button does. */
  leave(): (() => void) | undefined;
};

export type Jatos = {
  onLoad(callback: () => void): void;
  workerType: string;
  urlQueryParameters: Record<string, string>;
  batchSession: { getAll(): Record<string, Seat> | undefined; set(name: string, value: Seat): PromiseLike<unknown> };
  appendResultData(text: string): PromiseLike<unknown>;
  endStudy(): void;
  endStudyAjax(): PromiseLike<unknown>;
};

export type Seat = { place: number; id: string; seen: number; done: boolean };
