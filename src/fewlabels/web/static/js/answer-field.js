// The field in which an answer is given, by the project's task. All have the methods of `Picker`.

import { NumberField } from "./number-field.js";
import { Picker } from "./picker.js";
import { project } from "./project.js";

const FIELDS = { single: Picker, multi: Picker, number: NumberField };

export const answerField = (onLabel) => new FIELDS[project.task](onLabel);
