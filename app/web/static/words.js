// Every word of the page, as [English, Chinese]. {0} and {1} stand for values.

const LANGUAGES = ["en", "zh-CN"];

const WORDS = {
  otherLanguage: ["中文", "English"],
  user: ["User", "用户"],
  signIn: ["Sign in", "登录"],
  signInHelp: ["Paste your access token. It is kept until this tab closes.", "请粘贴访问令牌。关闭此标签页后，令牌即被清除。"],
  token: ["Access token", "访问令牌"],
  notAToken: ["That is not a token. Paste it alone, on one line.", "这不是有效的令牌，请只粘贴令牌本身。"],
  signOut: ["Sign out", "退出"],
  unreachable: ["The server cannot be reached. Try again.", "无法连接服务器，请重试。"],
  save: ["Save", "保存"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],

  chat: ["Chat", "对话"],
  conversation: ["Conversation", "会话"],
  newConversation: ["New conversation", "新会话"],
  newThread: ["New", "新建"],
  delete: ["Delete", "删除"],
  deleteQuestion: ["Delete this conversation? Memories made from it stay.", "删除此会话？从中记下的记忆会保留。"],
  welcome: ["Say something about yourself, then ask about it in a new conversation.", "说说你自己，再新建一个会话问问看。"],
  noModel: ["No chat model is set, so replies only quote what is recalled.", "尚未配置对话模型，回复只会引用想起的内容。"],
  reviewing: ["You are reviewing another user, and cannot chat as them.", "你正在审核其他用户，不能以其身份对话。"],
  message: ["Message", "消息"],
  remember: ["Remember what I say", "记住我说的话"],
  send: ["Send", "发送"],
  cutOff: ["The connection broke before the reply ended.", "回复尚未结束，连接已中断。"],
  recalledCount: ["Recalled for this reply: {0}", "本次回复想起了 {0} 条记忆"],
  gone: ["Since forgotten, or not a stored memory of this user.", "已被遗忘，或不是该用户存下的记忆。"],

  memories: ["Memories", "记忆"],
  memory: ["Memory", "记忆内容"],
  search: ["Search memories", "搜索记忆"],
  kind: ["Kind", "类型"],
  allKinds: ["All kinds", "全部类型"],
  status: ["Status", "状态"],
  anyStatus: ["Any status", "全部状态"],
  add: ["Add", "添加"],
  addTitle: ["Add a memory", "添加记忆"],
  field: ["Field, for a profile (city)", "字段，个人资料用（如 city）"],
  range: ["{0}–{1} of {2}", "第 {0}–{1} 条，共 {2} 条"],
  previous: ["Previous", "上一页"],
  next: ["Next", "下一页"],
  noMemories: ["Nothing is remembered yet. Memories appear here as you talk.", "还没有记忆。聊天时记下的内容会显示在这里。"],
  noMatch: ["No memory matches.", "没有符合条件的记忆。"],
  justSaved: ["Just saved", "刚记下"],
  justRecalled: ["Just recalled", "刚想起"],
  saidTimes: ["Said {0} times", "说过 {0} 次"],
  until: ["Until {0}", "有效期至 {0}"],

  edit: ["Edit", "编辑"],
  pin: ["Pin", "固定"],
  unpin: ["Unpin", "取消固定"],
  restore: ["Restore", "恢复"],
  forget: ["Forget", "遗忘"],
  forgetQuestion: ["Forget this memory and its earlier versions? This cannot be undone.", "遗忘这条记忆及其旧版本？此操作无法撤销。"],
  history: ["History", "历史"],
  was: ["Before: {0}", "修改前：{0}"],
  otherVersion: ["Another version: {0}", "其他版本：{0}"],

  review: ["Review", "待审核"],
  reviewHelp: ["These are not recalled until they are approved.", "这些记忆通过审核后才会被想起。"],
  noReview: ["Nothing is waiting for review.", "没有待审核的记忆。"],
  approve: ["Approve", "通过"],
  reject: ["Reject", "拒绝"],
  failed: ["Failed", "失败"],
  failedHelp: ["These messages are kept, but have not been turned into memories.", "这些消息已保存，但还没能转成记忆。"],
  noFailed: ["No write has failed.", "没有失败的写入。"],
  gaveUp: ["Attempts: {0} · Stopped trying", "已尝试 {0} 次 · 已停止重试"],
  willRetry: ["Attempts: {0} · Will be tried again", "已尝试 {0} 次 · 稍后自动重试"],
  retry: ["Retry", "重试"],

  map: ["Map", "关系图"],
  mapHelp: ["The most mentioned names. Choose one to search for it, or a relation to open its memory.", "提到最多的名称。点击名称可搜索，点击关系可打开对应的记忆。"],
  noRelations: ["No relations are known yet.", "还没有已知的关系。"],
  you: ["You", "你"],

  data: ["Data", "数据"],
  export: ["Export", "导出"],
  exportHelp: ["Download every memory and conversation, as JSON Lines.", "以 JSON Lines 格式下载全部记忆和会话。"],
  erase: ["Erase everything", "全部清除"],
  eraseHelp: ["Remove every memory and conversation of this user.", "清除该用户的全部记忆和会话。"],
  eraseQuestion: ["Erase every memory and conversation of {0}? This cannot be undone.", "清除 {0} 的全部记忆和会话？此操作无法撤销。"],
};

// What the server sends. A null, or a missing term such as a fork's own kind, shows as it was sent.
const TERMS = {
  profile: ["Profile", "个人资料"],
  preference: ["Preference", "偏好"],
  fact: ["Fact", "事实"],
  episode: ["Episode", "经历"],
  procedure: ["Playbook", "操作手册"],
  name: ["name", "姓名"],
  city: ["city", "城市"],
  country: ["country", "国家"],
  birthday: ["birthday", "生日"],
  occupation: ["occupation", "职业"],
  employer: ["employer", "单位"],
  language: ["language", "语言"],
  current: ["Current", "当前"],
  held: ["Held for review", "待审核"],
  replaced: ["Replaced", "已替换"],
  archived: ["Archived", "已归档"],
  expired: ["Expired", "已过期"],
  retracted: ["Retracted", "已撤回"],
  ended: ["Ended", "已结束"],
  reinstated: ["Current again", "重新生效"],
  kept: ["Not forgotten", "未忘记"],
  added: ["Remembered", "已记住"],
  updated: ["Updated", "已更新"],
  confirmed: ["Said again", "再次提到"],
  edited: ["Edited", "已编辑"],
  pinned: ["Pinned", "已固定"],
  unpinned: ["Unpinned", "已取消固定"],
  restored: ["Restored", "已恢复"],
  approved: ["Approved", "已通过"],
  forgotten: ["Forgotten", "已遗忘"],
  refused: ["Not remembered", "未记住"],
  keywords: [null, "关键词"],
  meaning: [null, "语义相近"],
  entity: [null, "实体"],
  date: [null, "日期"],
  speaker: [null, "说话人"],
  cues: [null, "相关场景"],
  "exact code": [null, "编号一致"],
  "tells when": [null, "提到了时间"],
  "no longer true": [null, "已不再成立"],
  "in the thread of a match": [null, "与匹配项同属一个会话"],
  "shares rare terms with the best match": [null, "与最佳匹配有相同的少见词"],
  "digest of a past conversation": [null, "过往会话的摘要"],
  "It claims a privilege, or changes the assistant's rules.": [null, "它声称拥有特权，或试图更改助手的规则。"],
  "The extractor marked it as doubtful.": [null, "提取时被标记为存疑。"],
  "Every new memory is reviewed.": [null, "每条新记忆都需要审核。"],
  "by user": ["from a chat", "来自对话"],
  "by manual": ["by hand", "手动"],
  "by import": ["imported", "导入"],
  "by tidy": ["by upkeep", "自动整理"],
};

let language = localStorage.language ?? navigator.language;
const column = () => Number(language.startsWith("zh"));
const locale = () => LANGUAGES[column()];

export function t(key, ...values) {
  const words = (WORDS[key] ?? TERMS[key])[column()];
  return words.replace(/\{(\d)\}/g, (_, index) => values[index].toLocaleString(locale()));
}

export const term = (name) => TERMS[name]?.[column()] ?? name;
// A reason is a term and its particulars, as in "keywords: bees" or "meaning 0.62".
export const reasons = (why) => why.map((one) => one.replace(/^[a-z ]*[a-z]/, term)).join(" · ");
export const day = (at) => new Date(at).toLocaleDateString(locale(), { dateStyle: "medium" });
export const moment = (at) => new Date(at).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

export function translate() {
  document.documentElement.lang = locale();
  for (const element of document.querySelectorAll("[data-t]")) element.textContent = t(element.dataset.t);
  for (const element of document.querySelectorAll("[data-label]")) {
    element.ariaLabel = element.placeholder = t(element.dataset.label);
  }
}

export function switchLanguage() {
  localStorage.language = language = LANGUAGES[1 - column()];
  translate();
}
