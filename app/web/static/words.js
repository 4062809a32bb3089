// Every word of the page, as [English, Chinese]. {0} and {1} stand for values.

const LANGUAGES = ["en", "zh-CN"];

const WORDS = {
  otherLanguage: ["中文", "English"],
  user: ["User", "用户"],
  signIn: ["Sign in", "登录"],
  signInHelp: ["Paste your access token. It is kept until this tab closes.", "请粘贴访问令牌。关闭此标签页后，令牌即被清除。"],
  token: ["Access token", "访问令牌"],
  notAToken: ["That is not a token. Paste it alone, on one line.", "这不是有效的令牌，请只粘贴令牌本身。"],
  signedOut: ["Your sign-in has expired. Sign in again to go on.", "登录已过期，请重新登录。"],
  signOut: ["Sign out", "退出"],
  unreachable: ["The server cannot be reached. Try again.", "无法连接服务器，请重试。"],
  working: ["Working…", "正在处理…"],
  save: ["Save", "保存"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],

  chat: ["Chat", "对话"],
  conversation: ["Conversation", "会话"],
  newConversation: ["New conversation", "新会话"],
  newThread: ["New", "新建"],
  delete: ["Delete", "删除"],
  deleteQuestion: ["Delete “{0}”? Memories made from it stay.", "删除会话“{0}”？从中记下的记忆会保留。"],
  welcome: ["Say something about yourself, then ask about it in a new conversation.", "说说你自己，再新建一个会话问问看。"],
  noModel: ["No chat model is set, so replies only quote what is recalled.", "尚未配置对话模型，回复只会引用想起的内容。"],
  reviewing: ["You are reviewing another user, and cannot chat as them.", "你正在审核其他用户，不能以其身份对话。"],
  message: ["Message", "消息"],
  remember: ["Remember what I say", "记住我说的话"],
  send: ["Send", "发送"],
  stop: ["Stop", "停止"],
  regenerate: ["Regenerate", "重新生成"],
  editTitle: ["Edit the message", "编辑消息"],
  editHelp: ["All that follows it is removed, and what those messages taught is taken back.", "之后的消息会被删除，从这些消息记下的内容也会撤回。"],
  private: ["Private: not remembered", "私密：不会记住"],
  remembering: ["Remembering…", "正在记忆…"],
  notRememberedYet: ["This is not remembered yet.", "这条消息还没记住。"],
  noReply: ["This message got no reply.", "这条消息没有得到回复。"],
  noThreads: ["There are no messages here.", "这里还没有消息。"],
  notLoaded: ["This conversation could not be loaded. {0}", "无法加载此会话。{0}"],
  waitsForYou: ["The assistant is waiting for your answer", "助手正在等待你的答复"],
  waitsForOperator: ["Waiting for a member of staff to approve this", "正在等待工作人员批准"],
  waitsForUser: ["Waiting for the user's answer", "正在等待用户答复"],
  decline: ["Decline", "拒绝"],
  ownAnswer: ["Or answer in words", "或输入答复"],
  answer: ["Answer", "答复"],
  digest: ["The summary of an earlier conversation", "之前某个会话的摘要"],
  connectionBroke: ["The connection broke before the reply ended.", "回复尚未结束，连接已中断。"],
  recalledCount: ["Recalled for this reply: {0}", "本次回复想起了 {0} 条记忆"],
  gone: ["Since forgotten or removed.", "已被遗忘或删除。"],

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
  noMatch: ["Nothing matches.", "没有符合条件的内容。"],
  showClosest: ["Show the closest anyway", "仍显示最接近的记忆"],
  aboutName: ["About {0} ✕", "关于 {0} ✕"],
  past: ["Past", "已成过去"],
  justSaved: ["Just saved", "刚记下"],
  justRecalled: ["Just recalled", "刚想起"],
  saidTimes: ["Said {0} times", "说过 {0} 次"],
  until: ["Until {0}", "有效期至 {0}"],

  edit: ["Edit", "编辑"],
  pin: ["Pin", "固定"],
  unpin: ["Unpin", "取消固定"],
  restore: ["Restore", "恢复"],
  forget: ["Forget", "遗忘"],
  saved: ["Saved.", "已保存。"],
  waiting: ["This is waiting for review, and is not used until it is approved.", "此内容正在等待审核，通过后才会生效。"],
  forgetTitle: ["Forget this memory?", "遗忘这条记忆？"],
  whatGoes: ["The memory, its earlier versions and its history go. This cannot be undone.", "这条记忆及其旧版本和历史都会删除，且无法撤销。"],
  wordsStay: ["These sentences ({0}) stay in conversations and in exports, and the assistant may see them there:", "以下 {0} 句话仍会留在会话和导出文件里，助手在这些会话中仍可能看到："],
  noWordsStay: ["No conversation was found to repeat its words.", "没有发现重复这些内容的会话。"],
  everywhere: ["Remove its words from conversations too", "同时从会话中删除这些内容"],
  everywhereHelp: ["A request that waits for approval in such a conversation is dropped. The same thing said in other words stays, as do backups and earlier exports.", "这些会话中等待批准的请求会被取消。换了说法的内容、备份和之前导出的文件不受影响。"],
  history: ["History", "历史"],
  was: ["Before: {0}", "修改前：{0}"],
  otherVersion: ["Another version: {0}", "其他版本：{0}"],

  review: ["Review", "审核"],
  reviewHelp: ["Nothing here is recalled until it is approved or retried.", "这些内容要通过审核或重试成功后才会被想起。"],
  queueCounts: ["Held: {0}. Failed: {1}.", "待审核 {0} 条，写入失败 {1} 条。"],
  whose: ["Whose", "范围"],
  allUsers: ["All users", "全部用户"],
  thisUser: ["This user", "当前用户"],
  heldAndFailed: ["Held and failed", "待审核和失败"],
  space: ["Space: {0}", "共享空间：{0}"],
  noReview: ["Nothing is waiting for review.", "没有待处理的内容。"],
  approve: ["Approve", "通过"],
  reject: ["Reject", "拒绝"],
  discard: ["Discard", "放弃"],
  discardQuestion: ["Stop trying to remember this message? It stays in its conversation.", "不再尝试记住这条消息？它仍会留在会话里。"],
  discarded: ["Discarded", "已放弃"],
  failedAgain: ["Still not remembered", "仍未记住"],
  nothingToRemember: ["Read, and it held nothing to remember", "已处理，其中没有需要记住的内容"],
  labelled: ["{0}: {1}", "{0}：{1}"],
  gaveUp: ["Attempts: {0} · Stopped trying", "已尝试 {0} 次 · 已停止重试"],
  willRetry: ["Attempts: {0} · Will be tried again", "已尝试 {0} 次 · 稍后自动重试"],
  retry: ["Retry", "重试"],

  map: ["Map", "关系图"],
  mapHelp: ["Choose a name to list its memories, or a relation to open one.", "点击名称可列出相关记忆，点击关系可打开对应的记忆。"],
  findName: ["Find a name", "查找名称"],
  nameCount: ["Names shown: {0} of {1}.", "共 {1} 个名称，显示 {0} 个。"],
  relationCount: ["Relations shown: {0} of {1}.", "共 {1} 个关系，显示 {0} 个。"],
  noRelations: ["No relations are known yet.", "还没有已知的关系。"],
  you: ["You", "你"],

  data: ["Data", "数据"],
  export: ["Export", "导出"],
  exportHelp: ["Download every memory and conversation, as JSON Lines.", "以 JSON Lines 格式下载全部记忆和会话。"],
  import: ["Import", "导入"],
  importHelp: ["Bring an export back, of up to 20 MB. What was held for review stays held.", "导入之前导出的文件，最大 20 MB。待审核的记忆仍需审核。"],
  imported: ["Memories added: {0}. Conversations added: {1}. Already here: {2}.", "已导入 {0} 条记忆、{1} 个会话，{2} 条已存在。"],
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
  ended: ["No longer true", "已结束"],
  retracted: ["Retracted", "已撤回"],
  reinstated: ["Current again", "重新生效"],
  outdated: ["Outdated", "已过时"],
  kept: ["Not all forgotten", "未全部遗忘"],
  failed: ["Failed", "写入失败"],
  rejected: ["Rejected", "已拒绝"],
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
  "reply cut": ["The reply was cut off before its end.", "回复未写完就被截断了。"],
  "reply empty": ["The model's reply was empty.", "模型的回复是空的。"],
  "reply filtered": ["The provider's content filter stopped the reply.", "回复被服务商的内容审核中止。"],
  "reply refused": ["The model refused to answer.", "模型拒绝回答。"],
  "reply stopped": ["Stopped", "已停止"],
  overview: [null, "概览"],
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
  "by user": ["from a chat", "来自对话"],
  "by manual": ["by hand", "手动"],
  "by import": ["imported", "导入"],
  "by tidy": ["by upkeep", "自动整理"],
};

let language = localStorage.language ?? navigator.language;
export const inChinese = () => language.startsWith("zh");
const column = () => Number(inChinese());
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
