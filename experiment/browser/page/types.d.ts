// What script.py sends, and what records.py takes.

import type { Store } from "./hosts/store.js";

export type Look = {
  background: number;
  smooths: boolean;
  font: string;
  direction: string;
  imagePx: number;
  exactPixels: boolean;
  showsProgress: boolean;
  remindsKeys: boolean;
  roomShare: number;
  minScreenPx: number;
  needsCard: boolean;
  largestDeg: number;
  distanceCm: number;
};

export type Field = { name: string; label: string; choices: [string, string][]; isNumber?: boolean; oldest?: number };
export type Hosting = { plans: number; places: number; holdMinutes: number };

/** Each text as it was typed, for labels, and as HTML, for paragraphs. */
export type Words = { text: Record<string, string>; html: Record<string, string> };

export type Welcome = Words & {
  study: string;
  consentSha256: string;
  look: Look;
  fields: Field[];
  idParameters: string[];
  needsId: boolean;
  isBroken?: boolean;
  hosting?: Hosting;
};

export type Keys = Record<string, number | string>;

export type Task = {
  keys: Keys;
  legend: string;
  points?: [number, string][];
  labels?: string[];
  mostClicks?: number;
  typesTen?: boolean;
  confidenceKeys?: Record<string, number>;
  needsAnswer: boolean;
  reminder: string;
  /** The HTML of the pauses, the instructions and the other screens around its trials. */
  screens: Record<string, string>;
};

export type Rules = {
  missesBeforeAPause: number;
  tooSlowShownS: number;
  secondDigitS: number;
  lateZeroS: number;
  choiceShownS: number;
  doubleClickS: number;
  doubleClickReach: number;
};

export type Timing = {
  fixation_s?: number;
  exposure_s?: number;
  mask_s?: number;
  deadline_s?: number;
  blank_s?: number;
};
export type TextStep = { html: string; isBreak: boolean; isInstructions: boolean };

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
  rules: Rules;
  responses: Task[];
  steps: Step[];
};

export type Reward = { code?: string; url?: string };
export type End = Words & Reward & { isLast: boolean; isPreview: boolean; nextOpens?: string };
export type Standing = { done: number; script?: Script; end?: End };
export type Who = { id: string; preview: string };
export type Joining = Who & { fields: Record<string, string>; consent_sha256: string };
export type Given = { response?: number | string; clicks?: number[][]; rt?: number; confidence?: number | string };
export type Entry = { type: string; at: string; trial?: number; [detail: string]: unknown };
export type Numbered = { number: number; record: Entry };
export type Press = { name: string; time: number; place?: [number, number]; value?: number };

/** Where the study and its answers are kept: our own server, or JATOS. */
export type Host = {
  welcome(): Promise<Welcome>;
  visit(): { parameters: URLSearchParams; preview: string };
  /** It stops someone who could not join, before they are asked anything. */
  admit(store: Store, who: Who): Promise<void>;
  earlyEnding(reason: string): Promise<Reward>;
  /** Empty where a participant cannot change browsers. */
  personalLink(store: Store): string;
  /** Undefined for someone who has not joined. */
  standing(store: Store): Promise<Standing | undefined>;
  join(store: Store, joining: Joining): Promise<Standing>;
  image(store: Store, name: string): Promise<Blob>;
  /** How many answers it now has, if it knows. */
  send(store: Store, records: Numbered[]): Promise<number | undefined>;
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
};

export type Seat = { place: number; id: string; seen: number; done: boolean };
